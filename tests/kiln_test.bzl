"""The one way that a C++ test is declared."""

def kiln_test(name, deps = [], size = "small", **kwargs):
    """Builds `<name>.cc` with GoogleTest, the library and the test support.

    Args:
      name: The test and its source file.
      deps: Further libraries.
      size: As for `cc_test`.
      **kwargs: Other attributes of `cc_test`.
    """
    native.cc_test(
        name = name,
        size = size,
        srcs = [name + ".cc"],
        deps = deps + [
            "//:kiln",
            "//lib",
            "//tests/reference",
            "//tests/support",
            "@com_google_absl//absl/strings",
            "@com_google_googletest//:gtest_main",
        ],
        **kwargs
    )

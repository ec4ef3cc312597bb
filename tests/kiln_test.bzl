"""The one way that a C++ test is declared."""

load("//toolchain:precompiled.bzl", "TEST_COPTS", "include_precompiled")

def kiln_test(name, deps = [], copts = [], size = "small", **kwargs):
    """Builds `<name>.cc` with GoogleTest, the library and the test support.

    Args:
      name: The test and its source file.
      deps: Further libraries.
      copts: Further warning flags. Others may not suit the precompiled header.
      size: As for `cc_test`.
      **kwargs: Other attributes of `cc_test`.
    """
    native.cc_test(
        name = name,
        size = size,
        srcs = [name + ".cc"],
        copts = copts + TEST_COPTS + include_precompiled("//toolchain:for_tests"),
        deps = deps + [
            "//:kiln",
            "//lib",
            "//bench/reference",
            "//bench/reference/operations",
            "//tests/support",
            "//toolchain:for_tests",
            "@com_google_absl//absl/strings",
            "@com_google_googletest//:gtest_main",
        ],
        **kwargs
    )

def simulator_test(name, deps = [], **kwargs):
    """A `kiln_test` that runs GPU kernels on the simulator.

    Args:
      name: The test and its source file.
      deps: Further libraries.
      **kwargs: Other arguments of `kiln_test`.
    """
    kiln_test(
        name = name,
        # ThreadSanitizer cannot follow the simulator's fibers.
        tags = ["no_tsan"],
        deps = deps + [
            "//kernels/gpu:kernel_list",
            "//bench/simulator",
            "//bench/simulator:machine",
            "//tests/support:simulated",
        ],
        **kwargs
    )

"""Presents the prefixes that ./bazelw installs as Bazel repositories.

Libraries get the labels that other Bazel projects use, so that a consumer's own
copies slot in.
"""

def _pinned_repository_impl(ctx):
    home = ctx.os.environ.get("KILN_TOOLCHAIN")
    if not home:
        fail("Run ./bazelw, which installs the pinned toolchain, instead of bazel.")
    for link, target in ctx.attr.links.items():
        ctx.symlink(home + "/" + target, link)
    for path, content in ctx.attr.files.items():
        ctx.file(path, content.replace("%{tools}", home + "/tools"))
    if ctx.attr.build:
        ctx.template("BUILD.bazel", ctx.attr.build, {"%{tools}": home + "/tools"})
    else:
        ctx.file("BUILD.bazel")

_pinned_repository = repository_rule(
    implementation = _pinned_repository_impl,
    attrs = {
        "build": attr.label(doc = "The BUILD file; %{tools} stands for the tools prefix."),
        "files": attr.string_dict(doc = "Further files: path to content, with %{tools} as above."),
        "links": attr.string_dict(doc = "Symbolic links: path to place in the toolchain."),
    },
    environ = ["KILN_TOOLCHAIN"],
)

# The Abseil targets that Kiln may use. All name one prebuilt library.
_ABSEIL_TARGETS = {
    "container": ["inlined_vector"],
    "functional": ["function_ref"],
    "status": ["status", "statusor"],
    "strings": ["str_format", "strings"],
    "types": ["span"],
}

_ALIAS = 'alias(name = "{}", actual = "//:abseil", visibility = ["//visibility:public"])\n'

def _native_rules(rules):
    return "".join(["{0} = native.{0}\n".format(rule) for rule in rules])

def _library(name, headers, libraries):
    links = {"include/" + path: "tools/include/" + path for path in headers}
    links.update({"lib/" + path: "tools/lib/" + path for path in libraries})
    _pinned_repository(
        name = name,
        build = Label("//toolchain:{}.BUILD".format(name)),
        links = links,
    )

def pinned_repositories(name = "kiln_clang"):
    """Defines the compiler and every dependency, with no downloads.

    Args:
      name: The repository that holds the C++ toolchain.
    """

    # Bazel's own WORKSPACE suffix would download these unless they exist.
    _pinned_repository(name = "rules_cc", files = {
        "cc/BUILD.bazel": "",
        "cc/defs.bzl": _native_rules(["cc_binary", "cc_library", "cc_toolchain", "cc_toolchain_suite"]),
    })
    _pinned_repository(name = "rules_python", files = {
        "python/BUILD.bazel": "",
        "python/defs.bzl": _native_rules(["py_binary", "py_library", "py_test"]),
    })
    _pinned_repository(name = "bazel_skylib", files = {
        "bzl_library.bzl": "def bzl_library(**_):\n    pass",
        "lib/BUILD.bazel": "",
        "lib/paths.bzl": "paths = struct()",
    })

    _pinned_repository(
        name = name,
        build = Label("//toolchain:clang.BUILD"),
        files = {"paths.bzl": 'TOOLS = "%{tools}"\n'},
        links = {"bin": "tools/bin"},
    )
    _pinned_repository(
        name = "com_google_absl",
        build = Label("//toolchain:com_google_absl.BUILD"),
        files = {
            "absl/{}/BUILD.bazel".format(package): "".join([_ALIAS.format(t) for t in targets])
            for package, targets in _ABSEIL_TARGETS.items()
        },
        links = {"include": "abseil/include", "lib": "abseil/lib"},
    )
    _library("com_google_highway", ["hwy"], [])
    _library(
        "com_google_googletest",
        ["gmock", "gtest"],
        ["libgmock.so", "libgtest.so", "libgtest_main.so"],
    )
    _library("com_github_google_benchmark", ["benchmark"], ["libbenchmark.so"])
    _library("hip", [], ["libamdhip64.so"])
    _library("onednn", ["oneapi"], ["libdnnl.so", "libgomp.so"])

"""Presents the pinned toolchain's prefixes as Bazel repositories.

Libraries get the labels that other Bazel projects use, so that a consumer's own
copies slot in. A repository that no build needs installs nothing.
"""

load("@bazel_tools//tools/build_defs/repo:utils.bzl", "maybe")

def _install(ctx, environment, lock):
    ctx.read(lock)  # A new lock makes this run again.
    result = ctx.execute([ctx.path(Label("//toolchain:install.sh")), environment], timeout = 7200, quiet = False)
    if result.return_code != 0:
        fail("Kiln could not install its pinned {} for @{}:\n{}".format(environment, ctx.name, result.stderr))
    return result.stdout.strip()

def _toolchain_home(ctx):
    # ./bazelw has installed it already.
    return ctx.os.environ.get("KILN_TOOLCHAIN") or _install(ctx, "toolchain", Label("//toolchain:lock.txt"))

def _pinned_repository_impl(ctx):
    home = _toolchain_home(ctx)
    for link, target in ctx.attr.links.items():
        ctx.symlink(home + "/" + target, link)
    for path, content in ctx.attr.files.items():
        ctx.file(path, content.replace("%{home}", home))
    if ctx.attr.build:
        ctx.template("BUILD.bazel", ctx.attr.build, {"%{home}": home})
    else:
        ctx.file("BUILD.bazel")

_pinned_repository = repository_rule(
    implementation = _pinned_repository_impl,
    attrs = {
        "build": attr.label(doc = "The BUILD file; %{home} stands for the toolchain's folder."),
        "files": attr.string_dict(doc = "Further files: path to content, with %{home} as above."),
        "links": attr.string_dict(doc = "Symbolic links: path to place in the toolchain."),
    },
    environ = ["KILN_CACHE_DIR", "KILN_TOOLCHAIN"],
)

# Linked by its real path, so that it finds the rest of its own ROCm.
_OWN_HIP_RUNTIME = """\
cc_library(
    name = "runtime",
    linkopts = ["{library}", "-Wl,-rpath,{folder}", "-Wl,--allow-shlib-undefined"],
    visibility = ["//visibility:public"],
)
"""

def _hip_runtime_impl(ctx):
    own = ctx.os.environ.get("KILN_HIP_RUNTIME")
    if not own:
        ctx.symlink(_toolchain_home(ctx) + "/tools/lib/libamdhip64.so", "lib/libamdhip64.so")
        ctx.template("BUILD.bazel", Label("//toolchain:kiln_hip_runtime.BUILD"))
        return
    if not own.startswith("/") or ".so" not in ctx.path(own).basename or not ctx.path(own).exists:
        fail("KILN_HIP_RUNTIME is '{}'; it must be the full path of a libamdhip64.so that exists".format(own))
    library = ctx.path(own).realpath
    ctx.file("BUILD.bazel", _OWN_HIP_RUNTIME.format(library = library, folder = library.dirname))

_hip_runtime = repository_rule(
    doc = "The pinned HIP runtime, or the one that $KILN_HIP_RUNTIME names.",
    implementation = _hip_runtime_impl,
    environ = ["KILN_CACHE_DIR", "KILN_HIP_RUNTIME", "KILN_TOOLCHAIN"],
)

def _pytorch_impl(ctx):
    home = _install(ctx, "pytorch", Label("//toolchain:pytorch_lock.txt"))
    ctx.symlink(home + "/pytorch/bin/python", "python")
    ctx.file("BUILD.bazel", 'exports_files(["python"])\n')

_pytorch = repository_rule(
    doc = "A Python that has the pinned PyTorch.",
    implementation = _pytorch_impl,
    environ = ["KILN_CACHE_DIR"],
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

# For clang to find the pinned standard headers outside a C++ toolchain.
_HOST_FLAGS = """\
--no-default-config
--target=x86_64-conda-linux-gnu
--gcc-toolchain="%{home}/tools"
--sysroot="%{home}/tools/x86_64-conda-linux-gnu/sysroot"
"""

# For precompiled.bzl. The prefix's include/ comes last, since it has the wrong
# Abseil, and Abseil's __FILE__ is spelled as in any other compilation.
_INCLUDE_FLAGS = """\
-isystem "%{home}/abseil/include"
-idirafter "%{home}/tools/include"
"-fmacro-prefix-map=%{home}/abseil=external/com_google_absl"
"""

def _native_rules(rules):
    return "".join(["{0} = native.{0}\n".format(rule) for rule in rules])

def _library(name, headers, libraries):
    links = {"include/" + path: "tools/include/" + path for path in headers}
    links.update({"lib/" + path: "tools/lib/" + path for path in libraries})
    return dict(name = name, build = Label("//toolchain:{}.BUILD".format(name)), links = links)

_CLANG = dict(
    name = "kiln_clang",
    build = Label("//toolchain:clang.BUILD"),
    files = {"host.flags": _HOST_FLAGS, "include.flags": _INCLUDE_FLAGS},
    links = {"bin": "tools/bin"},
)

_FOR_THE_LIBRARY = [
    dict(
        name = "com_google_absl",
        build = Label("//toolchain:com_google_absl.BUILD"),
        files = {
            "absl/{}/BUILD.bazel".format(package): "".join([_ALIAS.format(t) for t in targets])
            for package, targets in _ABSEIL_TARGETS.items()
        },
        links = {"include": "abseil/include", "lib": "abseil/lib"},
    ),
    _library("com_google_highway", ["hwy"], []),
]

_FOR_DEVELOPMENT = [
    _library("com_google_googletest", ["gmock", "gtest"], ["libgmock.so", "libgtest.so", "libgtest_main.so"]),
    _library("com_github_google_benchmark", ["benchmark"], ["libbenchmark.so"]),
    _library("onednn", ["oneapi"], ["libdnnl.so", "libgomp.so"]),
]

# buildifier: disable=unnamed-macro
def kiln_dependencies():
    """For a consumer's WORKSPACE: defines what Kiln needs and it has not."""
    for repository in _FOR_THE_LIBRARY + [_CLANG]:
        maybe(_pinned_repository, **repository)
    maybe(_hip_runtime, name = "kiln_hip_runtime")

def _hip_toolchain_impl(_):
    _pinned_repository(**_CLANG)
    _hip_runtime(name = "kiln_hip_runtime")

hip_toolchain = module_extension(
    doc = "The compiler of the GPU kernels, and the HIP runtime.",
    implementation = _hip_toolchain_impl,
)

_RULES_CC = """\
load("@//toolchain:precompiled.bzl", _cc_library = "cc_library")
cc_library = _cc_library
""" + _native_rules(["cc_binary", "cc_toolchain", "cc_toolchain_suite"])

# buildifier: disable=unnamed-macro
def pinned_repositories():
    """For Kiln's own WORKSPACE: the compiler and every dependency, with no downloads."""

    # Bazel's own WORKSPACE suffix would download these unless they exist.
    _pinned_repository(name = "rules_cc", files = {
        "cc/BUILD.bazel": "",
        "cc/defs.bzl": _RULES_CC,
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
    kiln_dependencies()
    _pytorch(name = "pytorch")
    for repository in _FOR_DEVELOPMENT:
        _pinned_repository(**repository)

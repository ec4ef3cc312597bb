"""Precompiles the standard library, Abseil and GoogleTest for Kiln's own build.

In Kiln's WORKSPACE, `@rules_cc` is a stand-in whose `cc_library` is the macro
below. A consumer has the real `@rules_cc`, and so never meets this file.

A precompiled header would hide a missing #include. clang-tidy parses each file
without it, and so still fails on one.
"""

load("@bazel_tools//tools/build_defs/cc:action_names.bzl", "CPP_COMPILE_ACTION_NAME")
load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")

# Clang accepts a precompiled header only if it was compiled with the same
# options. Bazel would otherwise choose -fPIC target by target.
LIBRARY_COPTS = ["-fPIC"]

# A test's time goes to the libraries that it calls, so -O2 would gain nothing.
TEST_COPTS = LIBRARY_COPTS + ["-O1"]

def _precompiled_header_impl(ctx):
    toolchain = find_cpp_toolchain(ctx)
    features = cc_common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features,
        unsupported_features = ctx.disabled_features,
    )
    flags = cc_common.get_memory_inefficient_command_line(
        feature_configuration = features,
        action_name = CPP_COMPILE_ACTION_NAME,
        variables = cc_common.create_compile_variables(
            feature_configuration = features,
            cc_toolchain = toolchain,
            user_compile_flags = ctx.fragments.cpp.copts + ctx.fragments.cpp.cxxopts + ctx.attr.copts,
        ),
    )
    output = ctx.actions.declare_file(ctx.label.name + ".pch")

    # The output records the path of each file that went into it, and a sandbox's
    # paths do not last. So the source comes on standard input, and the headers
    # come straight from the toolchain's folder.
    ctx.actions.run_shell(
        command = '"${@:2}" <"$1"',
        arguments = [ctx.file.src.path, toolchain.compiler_executable] + flags + [
            "@" + ctx.file._include_flags.path,
            "-fpch-instantiate-templates",
            "-Xclang",
            "-fno-pch-timestamp",
            "-xc++-header",
            "-",
            "-o",
            output.path,
        ],
        inputs = [ctx.file.src, ctx.file._include_flags],
        outputs = [output],
        mnemonic = "CppPrecompile",
        progress_message = "Precompiling %{label}",
        use_default_shell_env = True,
    )
    files = depset([output])
    return [
        DefaultInfo(files = files),
        CcInfo(compilation_context = cc_common.create_compilation_context(headers = files)),
    ]

precompiled_header = rule(
    doc = "Precompiles `src` with the options of the current configuration, and `copts`.",
    implementation = _precompiled_header_impl,
    attrs = {
        "copts": attr.string_list(),
        "src": attr.label(allow_single_file = [".h"]),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
        "_include_flags": attr.label(default = "@kiln_clang//:include.flags", allow_single_file = True),
    },
    fragments = ["cpp"],
    toolchains = use_cpp_toolchain(),
)

def include_precompiled(label):
    """The copts that make a target use the `precompiled_header` `label`."""
    return ["-include-pch", "$(execpath {})".format(label)]

def _can_use_precompiled(srcs, copts, deps):
    if native.repository_name() != "@" or not all([type(value) == "list" for value in (srcs, copts, deps)]):
        return False

    # Abseil gives each file a static initialiser, which the kernels and the
    # compiled tables must not have.
    has_abseil = (native.package_name().split("/")[0] in ("bench", "lib", "tests") or
                  any([str(dep).startswith("@com_google_absl") for dep in deps]))
    is_cpp = srcs and not any([str(src).endswith(".c") for src in srcs])
    has_usual_options = all([copt.startswith("-W") or copt == "-fexceptions" for copt in copts])
    return has_abseil and is_cpp and has_usual_options

def cc_library(name, srcs = [], copts = [], deps = [], additional_compiler_inputs = [], **kwargs):
    """The native rule, with //toolchain:for_libraries wherever that fits.

    Args:
      name: As for the native rule.
      srcs: Likewise.
      copts: Likewise. Any that changes the generated code rules the header out.
      deps: Likewise.
      additional_compiler_inputs: Likewise.
      **kwargs: Its other attributes.
    """
    if _can_use_precompiled(srcs, copts, deps):
        header = "//toolchain:for_libraries"
        copts = copts + LIBRARY_COPTS + include_precompiled(header)
        additional_compiler_inputs = additional_compiler_inputs + [header]
    native.cc_library(
        name = name,
        srcs = srcs,
        copts = copts,
        deps = deps,
        additional_compiler_inputs = additional_compiler_inputs,
        **kwargs
    )

"""Aspects that run clang-tidy on each source of a target, as cached actions.

toolchain/lint.sh runs them. The output group `tidy` has all of a target's
sources, and `tidy:PATH` has one. Headers are checked through the sources that
include them. A source that several targets compile is checked once if all but
one of them have the tag `no_tidy`.
"""

load(":compiles.bzl", "compiles_of")

# DivideZero is left out, since it cannot see that validated sizes are positive.
_ANALYZER_CHECKS = [
    "-*",
    "clang-analyzer-core.*",
    "-clang-analyzer-core.DivideZero",
    "clang-analyzer-cplusplus.*",
    "clang-analyzer-deadcode.*",
    "clang-analyzer-unix.*",
]

# This file instantiates every GPU kernel. The analyzer's default budget for each
# function would take over ten minutes on it, and module.hip gives the same
# kernels that budget.
_SMALL_BUDGET_SOURCE = "bench/simulator/programs.cc"
_SMALL_BUDGET = ["-Xclang", "-analyzer-config", "-Xclang", "max-nodes=10000"]

# A clean run still prints a count of the warnings in system headers.
_COMMAND = """
if findings=$("${@:2}" 2>&1); then touch "$1"; else echo "$findings" >&2; exit 1; fi
"""

def _check_sources(target, ctx, analyze):
    if "no_tidy" in ctx.rule.attr.tags:
        return []
    mnemonic = "ClangAnalyzer" if analyze else "ClangTidy"
    headers = [
        dep[CcInfo].compilation_context.headers
        for dep in [target] + getattr(ctx.rule.attr, "implementation_deps", [])
        if CcInfo in dep
    ]
    groups = {}
    for compile in compiles_of(target):
        if compile.source.startswith(ctx.bin_dir.path):
            continue  # It is generated.
        options = ["--quiet", "--config-file=" + ctx.file._config.path]
        flags = [flag for flag in compile.argv[1:] if flag != compile.source]
        if analyze:
            options.append("--checks=" + ",".join(_ANALYZER_CHECKS))
            if compile.source == _SMALL_BUDGET_SOURCE:
                flags += _SMALL_BUDGET
        passed = ctx.actions.declare_file("_{}/{}/{}.passed".format(mnemonic, target.label.name, compile.source))
        inputs = depset(transitive = [compile.inputs] + headers).to_list()
        ctx.actions.run_shell(
            command = _COMMAND,
            arguments = [passed.path, ctx.file._clang_tidy.path] + options + [compile.source, "--"] + flags,
            inputs = [file for file in inputs if file.extension != "pch"] + [ctx.file._clang_tidy, ctx.file._config],
            outputs = [passed],
            mnemonic = mnemonic,
            progress_message = "{} {}".format("Analyzing" if analyze else "Linting", compile.source),
            use_default_shell_env = True,
        )
        groups["tidy:" + compile.source] = depset([passed])
    return [OutputGroupInfo(tidy = depset(transitive = groups.values()), **groups)]

def _tidy_impl(target, ctx):
    return _check_sources(target, ctx, analyze = False)

def _analyzer_impl(target, ctx):
    return _check_sources(target, ctx, analyze = True)

_ATTRS = {
    "_clang_tidy": attr.label(default = "@kiln_clang//:bin/clang-tidy", allow_single_file = True),
    "_config": attr.label(default = "//:.clang-tidy", allow_single_file = True),
}

tidy = aspect(
    doc = "Runs the checks of .clang-tidy.",
    implementation = _tidy_impl,
    attrs = _ATTRS,
)

analyzer = aspect(
    doc = "Runs the static analyzer, which is many times slower.",
    implementation = _analyzer_impl,
    attrs = _ATTRS,
)

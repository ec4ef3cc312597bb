"""Compiles the GPU kernels ahead of time."""

# The names in architecture.h, and the types in kernel_list.h.
_GENERIC_TARGETS = ["gfx10-3-generic", "gfx11-generic", "gfx12-generic"]
DEFAULT_TARGETS = ["gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1151", "gfx1201"] + _GENERIC_TARGETS
SIBLING_TARGETS = [
    "gfx1031",
    "gfx1032",
    "gfx1033",
    "gfx1034",
    "gfx1035",
    "gfx1036",
    "gfx1101",
    "gfx1102",
    "gfx1103",
    "gfx1150",
    "gfx1152",
    "gfx1153",
    "gfx1200",
]
TYPES = ["fp32", "fp16", "bf16", "int8"]

# Device code needs no ROCm: only clang, and the host's standard headers.
_DEVICE_FLAGS = [
    "-xhip",
    "-std=c++20",
    "-O3",
    "--offload-device-only",
    "--no-gpu-bundle-output",
    "-nogpuinc",
    "-nogpulib",
    "-fuse-cuid=none",
    # Only the multiplications that the source fuses may be fused.
    "-ffp-contract=off",
    # LDS is read as other types than it is written.
    "-fno-strict-aliasing",
    # A lane's scalars gain nothing from being packed into vectors.
    "-fno-slp-vectorize",
    "-Wall",
    "-Wextra",
    "-Wshadow",
    "-Wconversion",
    "-Wno-sign-conversion",
    "-Werror",
]

_ChoiceInfo = provider("The value of a choice_flag.", fields = ["values"])

def _choice_flag_impl(ctx):
    given = ctx.build_setting_value
    for value in given:
        if value not in ctx.attr.choices:
            fail("--{} has '{}'; it takes any of {}".format(ctx.label, value, ",".join(ctx.attr.choices)))
    if not given:
        fail("--{} is empty; it takes any of {}".format(ctx.label, ",".join(ctx.attr.choices)))
    return [_ChoiceInfo(values = [value for value in ctx.attr.choices if value in given])]

choice_flag = rule(
    doc = "A build flag that takes some of `choices`, with commas between them.",
    implementation = _choice_flag_impl,
    build_setting = config.string_list(flag = True),
    attrs = {"choices": attr.string_list(mandatory = True)},
)

def _compile(ctx, target, type, src, deps):
    code_object = ctx.actions.declare_file("{}_{}.hsaco".format(target, type))
    headers = cc_common.merge_cc_infos(cc_infos = [dep[CcInfo] for dep in deps]).compilation_context
    ctx.actions.run(
        executable = ctx.file._clang,
        arguments = ["@" + ctx.file._host_flags.path] + _DEVICE_FLAGS + ["-I" + path for path in headers.includes.to_list()] + [
            "--offload-arch=" + target,
            # Generic targets need version 6, which HIP reads only from 6.4 on.
            "-mcode-object-version=" + ("6" if target in _GENERIC_TARGETS else "5"),
            "-DKILN_TARGET=" + target,
            "-DKILN_TYPE=" + type,
            "-iquote",
            ctx.label.workspace_root or ".",
            "-c",
            src.path,
            "-o",
            code_object.path,
        ],
        inputs = depset([src, ctx.file._host_flags], transitive = [headers.headers]),
        outputs = [code_object],
        mnemonic = "HipCompile",
        progress_message = "Compiling the {} kernels for {}".format(type, target),
        use_default_shell_env = True,
    )
    return code_object

def _code_objects_impl(ctx):
    code_objects = []
    lines = []
    sources = [(type, ctx.file.src, ctx.attr.deps) for type in ctx.attr.types[_ChoiceInfo].values]
    sources.append(("any", ctx.file.any_type_src, ctx.attr.any_type_deps))
    for target in ctx.attr.targets[_ChoiceInfo].values:
        for type, src, deps in sources:
            code_objects.append(_compile(ctx, target, type, src, deps))
            symbol = "kiln_{}_{}".format(target.replace("-", "_"), type)
            lines.append('KILN_CODE_OBJECT({}, "{}", {}, "{}")\n'.format(symbol, target, type, code_objects[-1].path))
    ctx.actions.write(ctx.outputs.list, "".join(lines))
    return [DefaultInfo(files = depset(code_objects))]

code_objects = rule(
    doc = "Compiles `src` into a code object for each target and type, and `any_type_src` into one for each target.",
    implementation = _code_objects_impl,
    attrs = {
        "any_type_deps": attr.label_list(providers = [CcInfo]),
        "any_type_src": attr.label(allow_single_file = [".hip"]),
        "deps": attr.label_list(providers = [CcInfo], doc = "The headers that `src` includes."),
        "list": attr.output(doc = "Gets a line KILN_CODE_OBJECT(symbol, target, type, path) for each."),
        "src": attr.label(allow_single_file = [".hip"]),
        "targets": attr.label(providers = [_ChoiceInfo]),
        "types": attr.label(providers = [_ChoiceInfo]),
        # Always the pinned one, whatever compiles the host's code.
        "_clang": attr.label(default = "@kiln_clang//:bin/clang", allow_single_file = True),
        "_host_flags": attr.label(default = "@kiln_clang//:host.flags", allow_single_file = True),
    },
)

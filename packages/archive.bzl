"""Packs a library and all its dependencies as one static archive."""

def _self_contained_archive_impl(ctx):
    own = []
    prebuilt = []
    for linker_input in ctx.attr.library[CcInfo].linking_context.linker_inputs.to_list():
        for library in linker_input.libraries:
            archive = library.pic_static_library or library.static_library
            if library.pic_objects:
                own += library.pic_objects
            elif archive:
                prebuilt.append(archive)
    out = ctx.actions.declare_file(ctx.label.name + ".a")
    ctx.actions.run(
        executable = ctx.file._script,
        arguments = [out.path, ctx.files._tools[0].dirname] + [file.path for file in own + prebuilt],
        inputs = own + prebuilt + ctx.files._tools,
        outputs = [out],
        mnemonic = "SealArchive",
        use_default_shell_env = True,
    )
    return [DefaultInfo(files = depset([out]))]

self_contained_archive = rule(
    doc = "See seal.sh. Shared libraries are left to the user's link.",
    implementation = _self_contained_archive_impl,
    attrs = {
        "library": attr.label(providers = [CcInfo]),
        "_script": attr.label(default = ":seal.sh", allow_single_file = True),
        "_tools": attr.label_list(
            default = ["@kiln_clang//:bin/" + tool for tool in ["ld.bfd", "llvm-ar", "llvm-nm", "llvm-objcopy", "llvm-objdump"]],
            allow_files = True,
        ),
    },
)

def _own_archives_impl(ctx):
    archives = [
        library.pic_static_library
        for linker_input in ctx.attr.library[CcInfo].linking_context.linker_inputs.to_list()
        for library in linker_input.libraries
        if library.pic_objects
    ]
    return [DefaultInfo(files = depset(archives), runfiles = ctx.runfiles(archives))]

own_archives = rule(
    doc = "The archives of a library and its dependencies, without the prebuilt ones.",
    implementation = _own_archives_impl,
    attrs = {"library": attr.label(providers = [CcInfo])},
)

"""Links a self-contained archive as a shared library."""

def shared_library(name, out, archive, needs, symbol_version = "", **kwargs):
    """See link.sh.

    Args:
      name: The target.
      out: The file, whose name is also its SONAME.
      archive: A `self_contained_archive`.
      needs: The SONAME of the library in which, or in whose own dependencies,
        the undefined symbols are to be found.
      symbol_version: That of every exported symbol, if any.
      **kwargs: Other attributes of `genrule`.
    """
    native.genrule(
        name = name,
        srcs = [archive, "@kiln_clang//:host.flags"],
        outs = [out],
        cmd = " ".join([
            "$(execpath //packages:link.sh) $@",
            "$(execpath {}) {} '{}'".format(archive, needs, symbol_version),
            "$(execpath @kiln_clang//:bin/clang) @$(execpath @kiln_clang//:host.flags)",
        ]),
        tags = ["no_sanitizer"],
        tools = ["//packages:link.sh", "@kiln_clang//:bin/clang"],
        **kwargs
    )

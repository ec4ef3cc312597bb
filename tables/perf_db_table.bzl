"""Compiles text perf-dbs into constexpr arrays."""

load("@rules_cc//cc:defs.bzl", "cc_library")

def perf_db_table(name, srcs, **kwargs):
    """A library whose header `<name>.h` has `kiln::tables::<name>::GetTable()`.

    A malformed record fails the build with its file, line and cause.

    Args:
      name: The library, its header and its namespace.
      srcs: Perf-dbs, each named for its architecture. Where two configure one
        solver for one problem, a `.udb.txt` wins, and then the earlier file.
      **kwargs: Common attributes, such as `testonly`.
    """
    generate = Label("//tables:generate")
    native.genrule(
        name = name + "_header",
        srcs = srcs,
        outs = [name + ".h"],
        cmd = "$(execpath {}) {} $@ $(SRCS)".format(generate, name),
        message = "Compiling perf-dbs",
        tools = [generate],
        **kwargs
    )
    cc_library(
        name = name,
        hdrs = [name + ".h"],
        deps = [Label("//tables:table")],
        **kwargs
    )

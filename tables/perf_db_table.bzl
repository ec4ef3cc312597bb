"""Compiles text perf-dbs into constant data."""

load("@rules_cc//cc:defs.bzl", "cc_library")

def _header_impl(ctx):
    # No shell sees the names, which in a user's folder may hold any character.
    ctx.actions.run(
        executable = ctx.executable._generate,
        arguments = [ctx.attr.namespace, ctx.outputs.out.path] +
                    [file.path for file in ctx.files.srcs],
        inputs = ctx.files.srcs,
        outputs = [ctx.outputs.out],
        mnemonic = "PerfDbTable",
        progress_message = "Compiling perf-dbs for %{label}",
    )

_header = rule(
    implementation = _header_impl,
    attrs = {
        "namespace": attr.string(mandatory = True),
        "out": attr.output(mandatory = True),
        "srcs": attr.label_list(allow_files = True),
        "_generate": attr.label(
            default = Label("//tables:generate"),
            executable = True,
            cfg = "exec",
        ),
    },
)

def perf_db_table(name, srcs, **kwargs):
    """A library whose header `<name>.h` has `kiln::tables::<name>::GetTable()`.

    A malformed record fails the build with its file, line and cause.

    Args:
      name: The library, its header and its namespace.
      srcs: Perf-dbs, each named for its architecture. Where two configure one
        solver for one problem, a `.udb.txt` wins, and then the earlier file.
        Files that are not named as perf-dbs are passed over.
      **kwargs: Common attributes, such as `testonly`.
    """
    _header(
        name = name + "_header",
        srcs = srcs,
        out = name + ".h",
        namespace = name,
        **kwargs
    )
    cc_library(
        name = name,
        hdrs = [name + ".h"],
        deps = [Label("//tables:table")],
        **kwargs
    )

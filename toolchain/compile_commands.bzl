"""An aspect that writes each C++ source's entry of compile_commands.json."""

load(":compiles.bzl", "compiles_of")

def _compile_commands_impl(target, ctx):
    entries = [
        json.encode({
            "arguments": compile.argv,
            "directory": "%{workspace}",
            "file": compile.source,
        }) + "\n"
        for compile in compiles_of(target)
    ]
    fragment = ctx.actions.declare_file(target.label.name + ".compile_commands")
    ctx.actions.write(fragment, "".join(entries))

    # These include the generated headers, which an editor needs too.
    headers = [target[CcInfo].compilation_context.headers] if CcInfo in target else []
    return [OutputGroupInfo(compile_commands = depset([fragment], transitive = headers))]

compile_commands = aspect(
    implementation = _compile_commands_impl,
    fragments = ["cpp"],
)

"""An aspect that writes each C++ source's entry of compile_commands.json."""

def _compile_commands_impl(target, ctx):
    compiles = [action for action in target.actions if action.mnemonic == "CppCompile"]

    # Device code is one source many times over, so the first stands for all.
    compiles += [action for action in target.actions if action.mnemonic == "HipCompile"][:1]
    entries = [
        json.encode({
            "arguments": action.argv,
            "directory": "%{workspace}",
            "file": action.argv[action.argv.index("-c") + 1],
        }) + "\n"
        for action in compiles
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

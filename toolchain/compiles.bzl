"""Finds how Bazel compiles each source, for the tools that parse it again."""

def compiles_of(target):
    """Lists the compilations of a C, C++ or HIP target.

    Args:
      target: The target that an aspect is visiting.

    Returns:
      A struct for each source, with its path as `source`, the command as `argv`
      and the files that this reads as `inputs`. The command uses no precompiled
      header.
    """
    actions = [action for action in target.actions if action.mnemonic == "CppCompile"]

    # Device code is one source many times over, so the first stands for all.
    actions += [action for action in target.actions if action.mnemonic == "HipCompile"][:1]
    compiles = []
    for action in actions:
        argv = list(action.argv)
        if "-include-pch" in argv:
            at = argv.index("-include-pch")
            argv = argv[:at] + argv[at + 2:]
        compiles.append(struct(source = argv[argv.index("-c") + 1], argv = argv, inputs = action.inputs))
    return compiles

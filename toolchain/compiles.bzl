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
    compiles = {}
    for action in target.actions:
        if action.mnemonic not in ("CppCompile", "HipCompile"):
            continue
        argv = list(action.argv)
        if "-include-pch" in argv:
            at = argv.index("-include-pch")
            argv = argv[:at] + argv[at + 2:]

        # Device code is one source many times over, so the first stands for all.
        source = argv[argv.index("-c") + 1]
        compiles.setdefault(source, struct(source = source, argv = argv, inputs = action.inputs))
    return compiles.values()

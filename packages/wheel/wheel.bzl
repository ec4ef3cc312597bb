"""The wheel's name, and how its shared libraries are linked."""

load("//packages:archive.bzl", "self_contained_archive")
load("//packages:shared_library.bzl", "shared_library")

# pack.sh checks the version against kiln.h.
WHEEL = "kiln_torch-0.1.0-py3-none-manylinux_2_28_x86_64.whl"

def pytorch_library(name, library, needs):
    """Links `<name>.so`, which exports only `kiln*`.

    Args:
      name: The target.
      library: The `cc_library` to link, with all that it depends on.
      needs: The SONAME of the library of PyTorch in which, or in whose own
        dependencies, the undefined symbols are to be found.
    """
    self_contained_archive(name = name + "_archive", library = library)
    shared_library(name = name, out = name + ".so", archive = name + "_archive", needs = needs)

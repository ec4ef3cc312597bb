#!/usr/bin/env bash
# Usage: link.sh LIBRARY ARCHIVE NEEDED_SONAME CLANG...
#
# The library names one of PyTorch's as needed, and has no search path. PyTorch
# has loaded that one already, so the loader takes it, and with it the very HIP
# runtime that PyTorch uses. An empty library stands in for it here.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
link=("${@:4}" -shared -fuse-ld=lld)

"${link[@]}" -Wl,-soname,"$3" -x c /dev/null -o "$work/needed.so"
echo '{ global: kiln*; local: *; };' >"$work/exports"
# With a libstdc++ of its own, it does not matter how old the process's is.
"${link[@]}" -Wl,--whole-archive "$2" -Wl,--no-whole-archive \
  -l:libstdc++.a -static-libgcc -lm -pthread -Wl,--no-as-needed "$work/needed.so" \
  -Wl,--version-script="$work/exports",--gc-sections,--strip-all -o "$1"

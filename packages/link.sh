#!/usr/bin/env bash
# Usage: link.sh LIBRARY ARCHIVE NEEDED_SONAME VERSION CLANG...
#
# Links an archive of seal.sh as a shared library. It names one other as needed,
# and has no search path. So if the program has loaded that one already, the
# loader takes it, and with it the very HIP runtime that the program uses. An
# empty library stands in for it here. VERSION is that of the symbols, or empty.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
link=("${@:5}" -shared -fuse-ld=lld)

"${link[@]}" -Wl,-soname,"$3" -x c /dev/null -o "$work/needed.so"
echo "$4 { global: kiln*; miopen*; local: *; };" >"$work/exports"
# With a libstdc++ of its own, it does not matter how old the process's is.
"${link[@]}" -Wl,-soname,"${1##*/}",--whole-archive "$2" -Wl,--no-whole-archive \
  -l:libstdc++.a -static-libgcc -lm -pthread -Wl,--no-as-needed "$work/needed.so" \
  -Wl,--version-script="$work/exports",--gc-sections,--strip-all -o "$1"

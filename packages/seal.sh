#!/usr/bin/env bash
# Usage: seal.sh ARCHIVE TOOL_FOLDER OBJECT... ABSEIL_ARCHIVE...
#
# Writes an archive of one object, in which only miopen* and kiln* are global.
# So it links beside any other Abseil, and holds nothing that those do not reach.
set -euo pipefail
export LC_ALL=C

archive=$1
tools=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# With lld, collecting unused sections would lose the unwinding tables.
link() { "$tools/ld.bfd" -r --force-group-allocation --start-group "$@" --end-group; }

inputs=()
for input in "${@:3}"; do
  # A Status can carry Cords as payloads, and Cord's sampling brings in Abseil's
  # mutex, clock and time zones, which read files. Kiln attaches no payload, so
  # that code is left out, and the calls that cannot happen go to abort.
  [[ $input == */libabsl_cord* ]] && continue
  inputs+=("$work/${#inputs[@]}.${input##*.}")
  "$tools/llvm-objcopy" --wildcard --remove-section='*.init_array*' --remove-section=.comment \
    --remove-section=.llvm_addrsig --strip-debug "$input" "${inputs[-1]}"
done
link "${inputs[@]}" -o "$work/all.o"

# Abseil's status.h includes <iostream>, which gives each file an initialiser for
# streams that Kiln never uses. Those have just been unhooked. One that stores or
# calls anything else would be missed, so it fails the build.
"$tools/llvm-objdump" --disassemble --reloc --no-show-raw-insn "$work/all.o" |
  awk '/^[0-9a-f]+ </ { inside = /<_GLOBAL__sub_I|<__cxx_global_var_init/; name = $2 }
       inside && /R_X86_64/ && !/ios_base|ioinit|__dso_handle|__cxa_atexit|\.bss/ ||
       inside && /\tmov.*,.*\(/ { print "seal.sh: " name " does more: " $0; failed = 1 }
       END { exit failed }' >&2

"$tools/llvm-nm" --defined-only --extern-only --just-symbol-name "$work/all.o" |
  grep -E '^(miopen|kiln)[A-Z]' >"$work/public"
mapfile -t roots < <(sed 's/^/--undefined=/' "$work/public")
link --gc-sections "${roots[@]}" "${inputs[@]}" -o "$work/reached.o"
# A section for each function would now only cost room: a quarter of the file.
echo 'SECTIONS { .text 0 : { *(.text .text.*) } }' >"$work/merge"
link --script="$work/merge" "$work/reached.o" -o "$work/kiln.o"

"$tools/llvm-nm" --undefined-only --just-symbol-name "$work/kiln.o" |
  sed -n '/absl.*\(4Cord\|cord_internal\)/s/$/ abort/p' >"$work/renames"
"$tools/llvm-objcopy" --redefine-syms="$work/renames" --keep-global-symbols="$work/public" \
  --strip-unneeded "$work/kiln.o"
"$tools/llvm-ar" rcsD "$archive" "$work/kiln.o"

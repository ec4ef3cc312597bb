#!/usr/bin/env bash
# Usage: object_code_test.sh OBJDUMP LIBRARY...
# Holds the library's object code to what the source cannot show.
set -euo pipefail

objdump=$1
mapfile -t archives < <(printf '%s\n' "${@:2}" | grep '\.a$')
fail() {
  printf '%s\n' "$@"
  exit 1
}

# Prints the name of each function that has an instruction matching $1.
functions_with() {
  "$objdump" --disassemble --demangle --no-show-raw-insn "${archives[@]}" |
    awk -v pattern="$1" '/^[0-9a-f]+ </ { name = $0; next }
                         $0 ~ pattern && !seen[name]++ { print name }'
}

# The first library is the tables. //lib itself has one initialiser in each file,
# since Abseil's status.h includes <iostream>.
sections=$("$objdump" --section-headers "${archives[0]}")
read_only=0
while read -r _ name size _; do
  if [[ $name == .rodata* ]]; then read_only=$((read_only + 16#$size)); fi
done <<<"$sections"
((read_only > 200000)) || fail "the records are not read-only data"
if grep -E ' \.(data|bss|rela\.(ro)?data)' <<<"$sections"; then
  fail "the tables are writable or have relocations"
fi
if grep -E 'init_array|ctors' <<<"$sections"; then fail "the tables have start-up code"; fi

# A static that is initialised on first use has a lock, which a fork can leave held.
if "$objdump" --syms "${archives[@]}" | grep __cxa_guard_acquire; then
  fail "a function has a guarded static"
fi

# Every AVX instruction's name starts with v.
avx=$(functions_with ':[ \t]+v[a-z]')
grep -q N_AVX2 <<<"$avx" || fail "found no AVX2 code"
if grep -vE 'N_AVX[23]' <<<"$avx"; then fail "AVX in baseline code"; fi
avx512=$(functions_with '%zmm|%k[0-7]')
grep -q N_AVX3 <<<"$avx512" || fail "found no AVX-512 code"
if grep -v N_AVX3 <<<"$avx512"; then fail "AVX-512 outside its own kernels"; fi

# A micro-kernel puts its ragged vectors on the stack on purpose, but only after
# its loop over the steps. That loop runs from its prefetch to the next jump.
# The int16 pairs of AVX2's 4x24 tile, OperandFormat 1, are one register short.
loops=$("$objdump" --disassemble --demangle --no-show-raw-insn "${archives[@]}" |
  awk '/^[0-9a-f]+ </ { name = $0; inside = 0; next }
       name !~ /MicroKernel</ || name ~ /OperandFormat[)]1,/ { next }
       /prefetcht1/ { inside = 1; print "loop" }
       /:[ \t]+j[a-z]+/ { inside = 0 }
       inside && /[yz]mm/ && /[(]%r[sb]p[)]/ { print "spill " name }')
grep -q loop <<<"$loops" || fail "found no micro-kernel's loop"
if grep spill <<<"$loops"; then fail "a tile spills vectors"; fi

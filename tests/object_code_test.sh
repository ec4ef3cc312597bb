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
grep -q 'rodata.*kRecords' <<<"$sections" || fail "the records are not read-only data"
if grep -E 'rela.*builtin_data|data\.rel.*builtin_data' <<<"$sections"; then
  fail "the tables have relocations"
fi
if grep -E 'init_array|ctors' <<<"$sections"; then fail "the tables have start-up code"; fi

# Every AVX instruction's name starts with v.
avx=$(functions_with ':[ \t]+v[a-z]')
grep -q N_AVX2 <<<"$avx" || fail "found no AVX2 code"
if grep -vE 'N_AVX[23]' <<<"$avx"; then fail "AVX in baseline code"; fi
avx512=$(functions_with '%zmm|%k[0-7]')
grep -q N_AVX3 <<<"$avx512" || fail "found no AVX-512 code"
if grep -v N_AVX3 <<<"$avx512"; then fail "AVX-512 outside its own kernels"; fi

spills=$(functions_with '[yz]mm.*[(]%rsp[)]|[(]%rsp[)].*[yz]mm')
# The fp32 tiles with columns in the lanes. OperandFormat 0 is kFp32.
fp32_tile='::Multiplier<.*OperandFormat)0, .*MultiplyTile'
grep -q "$fp32_tile" <<<"$avx" || fail "found no fp32 tile"
if grep "$fp32_tile" <<<"$spills"; then fail "a tile spills vectors"; fi

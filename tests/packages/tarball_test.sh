#!/usr/bin/env bash
# Usage: tarball_test.sh CLANG HOST_FLAGS
# Unpacks kiln.tar.gz, reads its archives, and builds and runs the examples.
set -euo pipefail
export LC_ALL=C
source tests/support/report.sh

sources=$PWD
tools=$(dirname "$(readlink -f "$1")")
flags=@$PWD/$2
cd "$TEST_TMPDIR"
tar -xzf "$sources/kiln.tar.gz"
export PKG_CONFIG_PATH=$PWD/kiln/lib/pkgconfig
fail() {
  echo "FAILED: $*"
  exit 1
}
symbols() { "$tools/llvm-nm" --just-symbol-name --demangle "$@" | grep -v ':$\|^$' | sort -u; }

# The archives.
grep -ohE '\b(miopen|kiln)[A-Z][A-Za-z0-9_]*\(' kiln/include/*/*.h | tr -d '(' |
  cat - <(echo miopenHiddenSetConvolutionFindMode) | sort -u >declared
for archive in kiln/lib/libkiln.a kiln/lib/libkiln_hip.a; do
  symbols --defined-only --extern-only $archive | diff declared - ||
    fail "$archive does not export just what the headers declare"
  symbols --undefined-only $archive >needed
  if grep -vEf <(grep -v '^#\|^$' "$sources/tests/packages/allowed_symbols.txt") needed; then
    fail "$archive needs the symbols above"
  fi
  "$tools/llvm-objdump" --section-headers $archive >sections
  if grep -E 'init_array|\.ctors|\.init\b' sections; then fail "$archive has initialisers"; fi
done
if symbols --undefined-only kiln/lib/libkiln.a | grep '^hip'; then fail "libkiln.a needs HIP"; fi
(($(stat -c %s kiln/lib/libkiln.a) <= 5000000)) || fail "libkiln.a is over 5 MB"

# The headers, and the C example.
cc=("$tools/clang" "$flags" -fuse-ld=lld -Wall -Wextra -Werror -pedantic "-L$tools/../lib")
dynamic=("-Wl,-rpath,$tools/../lib")
read -ra kiln < <("$tools/pkg-config" --cflags --libs kiln)
"${cc[@]}" -xc++ -std=c++11 -fsyntax-only -Wno-unused-command-line-argument -Ikiln/include \
  kiln/include/kiln/extensions.h
"${cc[@]}" -std=c99 "$sources/examples/c/main.c" "${kiln[@]}" "${dynamic[@]}" -o example
[[ $(./example) == 'y[0] = 54' ]] || fail "the C example"
"${cc[@]}" -shared -fPIC "$sources/examples/c/main.c" "${kiln[@]}" -Wl,-z,text -o shared.so

"${cc[@]}" "$sources/tests/packages/no_memory.cc" "${kiln[@]}" "${dynamic[@]}" -o no_memory
./no_memory || fail "running out of memory inside the archive"

if command -v cmake >/dev/null && command -v cc >/dev/null && command -v c++ >/dev/null; then
  cmake -S "$sources/examples/c" -B build -DCMAKE_PREFIX_PATH="$PWD/kiln"
  cmake --build build
  [[ $(build/example) == 'y[0] = 54' ]] || fail "the C example with CMake"
else
  report_skipped CMake "this machine lacks CMake, or a compiler for it"
fi

# run_on_gpu NAME PROGRAM OUTPUT: the program either runs, or says why not.
run_on_gpu() {
  local output
  output=$("$2" 2>&1 || true)
  if [[ $output == *'HIP finds no AMD GPU'* ]]; then
    report_skipped "$1" "there is no GPU to run it on"
  else
    [[ $output == "$3" ]] || fail "$1 gave: $output"
  fi
}

read -ra kiln < <("$tools/pkg-config" --cflags --libs kiln-hip)
"${cc[@]}" "$sources/examples/hip/main.c" "${kiln[@]}" "${dynamic[@]}" -o hip_example
run_on_gpu HipExample ./hip_example 'y[0] = 60'

# The network, in its sandbox. PyTorch gives these figures too.
network=("$sources"/examples/network/{main,sandbox}.c)
probabilities='probabilities: 0.143 0.150 0.587 0.120'
"${cc[@]}" "${network[@]}" "$sources/examples/network/on_hip.c" "${kiln[@]}" "${dynamic[@]}" -o network
run_on_gpu HipNetwork ./network "$probabilities"
read -ra kiln < <("$tools/pkg-config" --cflags --libs kiln)
"${cc[@]}" "${network[@]}" "$sources/examples/network/on_cpu.c" "${kiln[@]}" "${dynamic[@]}" -o network
[[ $(./network) == "$probabilities" ]] || fail "the network on the CPU"

# The library that loads in MIOpen's place.
library=kiln/lib/miopen/libMIOpen.so.1
symbols --dynamic --defined-only $library | diff <(sed 's/$/@@MIOPEN_HIP_1/' declared | sort) - ||
  fail "$library does not export just what the headers declare, with MIOpen's version"
"$tools/llvm-objdump" --private-headers $library >headers
grep -E 'SONAME +libMIOpen.so.1$' headers || fail "$library has another SONAME"
if grep -v '^#' "$sources/tests/packages/callers.txt" | cut -d' ' -f1 | grep -vxFf declared; then
  fail "MIOpen's callers need the functions above"
fi
"${cc[@]}" "$sources/examples/hip/main.c" -Ikiln/lib/miopen/include -include miopen/config.h \
  -include miopen/export.h -Lkiln/lib/miopen -lMIOpen -lamdhip64 "${dynamic[@]}" -Wl,-z,now -o relinked
LD_LIBRARY_PATH=kiln/lib/miopen run_on_gpu Relinked ./relinked 'y[0] = 60'
if [[ -d build ]]; then
  printf '%s\n' 'cmake_minimum_required(VERSION 3.13)' 'project(user C)' \
    'find_package(miopen 3.5 REQUIRED)' "add_library(user SHARED $sources/examples/c/main.c)" \
    'target_link_libraries(user MIOpen)' >CMakeLists.txt
  cmake -B with_miopen -DCMAKE_PREFIX_PATH="$PWD/kiln/lib/miopen"
  cmake --build with_miopen
  "$tools/llvm-objdump" --private-headers with_miopen/libuser.so >headers
  grep MIOPEN_HIP_1 headers || fail "find_package(miopen)"
  cmake -B by_accident -DCMAKE_PREFIX_PATH="$PWD/kiln" >/dev/null 2>&1 || true
  if grep "^miopen_DIR.*$PWD" by_accident/CMakeCache.txt; then fail "kiln/ answers for miopen"; fi
fi

# The driver.
"$tools/llvm-objdump" --private-headers kiln/bin/kiln-driver >headers
if grep -E 'INTERP|NEEDED' headers; then fail "the driver is not static"; fi
kiln/bin/kiln-driver conv -n 4 -F 1 --threads 2 | grep 'Verifies OK'
report_passed Tarball

#!/usr/bin/env bash
# Usage: header_test.sh CLANG
# Holds Kiln's miopen.h against MIOpen's own, if that is installed: the type of
# each function, the value of each enumerator and the size of each type.
#
# The two cannot be in one program. So one probe is compiled against each. It
# calls a template for each name, whose mangled symbol then holds the facts.
set -euo pipefail
source tests/support/report.sh

ours=lib/miopen/include
theirs=${ROCM_PATH:-/opt/rocm}/include
if [[ ! -f $theirs/miopen/miopen.h ]]; then
  report_skipped AgreesWithMiopen "there is no miopen.h in ROCM_PATH, or in /opt/rocm"
  exit 0
fi

# probe FACT PATTERN: a call for each name that matches in Kiln's header. An
# older MIOpen lacks a few of them.
probe() {
  grep -oP "$2" $ours/miopen/miopen.h | sort -u | while read -r name; do
    if grep -qw "$name" "$theirs/miopen/miopen.h"; then
      echo "Fact<struct ${name}_, ${1//NAME/$name}>();"
    fi
  done
}
{
  echo '#include <miopen/miopen.h>'
  echo 'template <typename, typename> void Fact();'
  echo 'template <typename, long> void Fact();'
  echo 'void Probe() {'
  probe 'decltype(NAME)' '\bmiopen[A-Z]\w*(?=\()'
  probe 'NAME' '\b(miopen|MIOPEN_)\w+(?= = -?\d)'
  probe 'sizeof(NAME)' '(?<=^} )miopen\w+_t'
  echo '}'
} >"$TEST_TMPDIR/probe.cc"

facts() {
  "$1" -S -o - -w -D__HIP_PLATFORM_AMD__ -DMIOPEN_BETA_API -isystem "$2" "$TEST_TMPDIR/probe.cc" |
    grep -o '_Z4Fact\w*' | sort -u
}
facts "$1" $ours >"$TEST_TMPDIR/ours"
facts "$1" "$theirs" >"$TEST_TMPDIR/theirs"
diff "$TEST_TMPDIR/ours" "$TEST_TMPDIR/theirs"
echo "$(wc -l <"$TEST_TMPDIR/ours") facts agree"

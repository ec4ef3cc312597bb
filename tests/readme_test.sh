#!/usr/bin/env bash
# The README's first command and its first program do what it says.
set -euo pipefail

read -ra arguments < <(sed -n 's|^\./bazelw run //bench:driver -- ||p' README.md)
bench/driver "${arguments[@]}" | tail -n 1 | grep 'Verifies OK'

output=$(tests/readme_program)
grep -F "It prints \`$output\`" README.md

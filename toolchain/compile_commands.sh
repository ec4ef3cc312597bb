#!/usr/bin/env bash
# Writes compile_commands.json at the top of the checkout, for editors.
set -euo pipefail
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.."

mapfile -t targets < <(./bazelw query 'kind("^(cc_|code_objects)", //...)')
./bazelw build --show_result=0 --output_groups=compile_commands \
  --aspects=//toolchain:compile_commands.bzl%compile_commands "${targets[@]}"
bin=$(./bazelw info bazel-bin)
output_base=$(./bazelw info output_base)

# Bazel's execution root holds only what the latest build needed, so the commands
# run in the checkout, with absolute paths to what lies outside it.
for target in "${targets[@]}"; do
  path=${target#//}
  cat "$bin/${path/://}.compile_commands"
done | {
  separator='['
  declare -A seen
  while read -r entry; do
    # A file that is compiled several times gets the first of its commands.
    [[ $entry =~ \"file\":\ ?\"([^\"]+) && -z ${seen[${BASH_REMATCH[1]}]:-} ]] || continue
    seen[${BASH_REMATCH[1]}]=1
    entry=${entry//'%{workspace}'/"$PWD"}
    entry=${entry//'"external/'/"\"$output_base/external/"}
    entry=${entry//'"@external/'/"\"@$output_base/external/"}
    entry=${entry//bazel-out\/k8-opt\/bin/"$bin"}
    printf '%s\n%s' "$separator" "$entry"
    separator=,
  done
  printf '\n]\n'
} >compile_commands.json.partial
mv compile_commands.json.partial compile_commands.json

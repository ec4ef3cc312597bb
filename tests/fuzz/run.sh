#!/usr/bin/env bash
# Usage: run.sh FOLDER [SECONDS]
#
# Runs all the fuzzers at once, under ASan and UBSan, by default for ten minutes.
# FOLDER keeps each one's corpus, log and findings.
set -euo pipefail
folder=$(realpath -m "${1:?usage: run.sh FOLDER [SECONDS]}")
seconds=${2:-600}
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")"

names=(*_fuzzer.cc)
names=("${names[@]%.cc}")
../../bazelw build --config=fuzz "${names[@]/#///tests/fuzz:}"
bin=$(../../bazelw info --config=fuzz bazel-bin)/tests/fuzz

declare -A pids
for name in "${names[@]}"; do
  mkdir -p "$folder/$name"
  "$bin/$name" "$folder/$name" -max_total_time="$seconds" -timeout=20 \
    -artifact_prefix="$folder/$name-" 2>"$folder/$name.log" &
  pids[$name]=$!
done
status=0
for name in "${names[@]}"; do
  wait "${pids[$name]}" || status=1
  echo "$name: $(tail -n 1 "$folder/$name.log")"
done
exit "$status"

#!/usr/bin/env bash
# Usage: update_lock.sh [pytorch]
#
# Solves toolchain/pins.txt afresh, and rewrites lock.txt or pytorch_lock.txt.
set -euo pipefail
# shellcheck source=toolchain/conda.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/conda.sh"

choose_environment "$@"
client=$(find_client)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

{
  echo "# Written by toolchain/update_lock.sh: PREFIX NAME VERSION BUILD SHA-256."
  for prefix in "${prefixes[@]}"; do
    mapfile -t specs < <(pinned_specs "$prefix")
    create_prefix "$client" "$scratch/$prefix" "${specs[@]}"
    installed_packages "$scratch/$prefix"
  done
} >"$scratch/lock.txt"
mv "$scratch/lock.txt" "$lock"

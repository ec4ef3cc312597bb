#!/usr/bin/env bash
# Usage: with_wheel.sh PYTHON WHEEL ARGUMENT...
#
# Runs Python with the wheel installed in a folder of its own.
set -euo pipefail

site=$(mktemp -d)
trap 'rm -rf "$site"' EXIT
export PYTHONDONTWRITEBYTECODE=1 PYTHONNOUSERSITE=1
"$1" -m pip --isolated install --quiet --no-index --no-deps --no-cache-dir \
  --root-user-action=ignore --target="$site" "$2"
PYTHONPATH=$site "$1" "${@:3}"

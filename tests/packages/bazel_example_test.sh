#!/usr/bin/env bash
set -euo pipefail
examples/bazel/example | grep '^OK, y = 60 \.\.\. 0, with tile_rows='

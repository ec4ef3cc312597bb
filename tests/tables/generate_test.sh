#!/usr/bin/env bash
# The generator as the build runs it.
set -euo pipefail

generate=$PWD/tables/generate
cd "$TEST_TMPDIR"
key=2x3x8x8x1x3x3x1x4x1x0x0x0x1x1x0x1x1x0x0x1xNCHWxFP32xF

# A malformed record fails, with its place, and leaves no header.
printf '%s\n' "$key=A:1" "${key}x=A:1" >gfx942.db.txt
if "$generate" name out.h gfx942.db.txt 2>errors; then exit 1; fi
grep '^gfx942.db.txt:2: a perf-db key has 24 fields' errors
[[ ! -e out.h ]]

# A user's file wins wherever it is listed, and unknown solvers are reported.
echo "$key=ConvBinWinogradRxSf2x3:1234;A:1" >gfx942.db.txt
echo "$key=ConvBinWinogradRxSf2x3:4321" >gfx942130.HIP.3_3_0_.udb.txt
"$generate" name out.h gfx942.db.txt gfx942130.HIP.3_3_0_.udb.txt 2>report
grep ',4321,' out.h
grep 'unknown A: 1' report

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
grep 'unknown A: 1' report
"$generate" name user.h gfx942130.HIP.3_3_0_.udb.txt
cmp out.h user.h
"$generate" name system.h gfx942.db.txt
if cmp -s out.h system.h; then exit 1; fi

# A whole folder of MIOpen's gives the same, as one argument or as many.
mkdir -p 'my miopen/3.3.0'
cp gfx942.db.txt 'my miopen'
cp gfx942130.HIP.3_3_0_.udb.txt 'my miopen/3.3.0'
cd 'my miopen'
echo '3-8-8-3x3-4-6-6-1-0x0-1x1-1x1-0-NCHW-FP32-F=ConvBinWinogradRxSf2x3:0.05,0,miopenConvolutionFwdAlgoWinograd' \
  >gfx942130.HIP.3_3_0_.ufdb.txt
printf '\0\1' >gfx942130.ukdb
echo 1234 >gfx942130.HIP.3_3_0_.udb.txt.time
"$generate" name ../many.h ./*
cd ..
"$generate" name one.h 'my miopen' 2>report
cmp out.h one.h
cmp out.h many.h
grep 'ufdb.txt: passed over, since it belongs to a find-db' report

# A path that does not exist is a mistake, whatever its name.
if "$generate" name absent.h miopne 2>errors; then exit 1; fi
grep '^miopne: No such file' errors

#!/usr/bin/env bash
# Holds lib/hip/api.h against the headers of ROCm 6 or later, if it is installed.
set -euo pipefail
source tests/support/report.sh

include=${ROCM_PATH:-/opt/rocm}/include
if [[ ! -f $include/hip/hip_runtime_api.h ]]; then
  report_skipped AgreesWithHip "there are no HIP headers in ROCM_PATH, or in /opt/rocm"
  exit 0
fi
"$1" -std=c++20 -fsyntax-only -D__HIP_PLATFORM_AMD__ -iquote . -isystem "$include" \
  tests/lib/hip/api_check.cc

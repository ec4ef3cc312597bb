#!/usr/bin/env bash
# Usage: pytest.sh PYTHON WHEEL TEST_FILE [PYTEST_ARGUMENT...]
set -euo pipefail

# TMPDIR stays, since a data loader puts a socket there, whose path must be short.
export HOME=$TEST_TMPDIR TORCHINDUCTOR_CACHE_DIR=$TEST_TMPDIR/inductor
# The other tests run beside this one, so waiting threads must not spin.
export OMP_WAIT_POLICY=passive
# OpenMP registers itself in /dev/shm under the process's number, which the tests'
# sandboxes share. Two that start together would take each other for a second copy.
export KMP_DUPLICATE_LIB_OK=TRUE
# Otherwise, on some CPUs, the bits of PyTorch's Linear vary with the threads.
export MKL_CBWR=AUTO,STRICT
exec packages/wheel/with_wheel.sh "$PWD/$1" "$2" -m pytest -q -p no:cacheprovider \
  --basetemp="$TEST_TMPDIR/pytest" --tb=short --junitxml="$XML_OUTPUT_FILE" "${@:3}"

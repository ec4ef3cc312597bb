#!/bin/bash
# The driver reads files that are larger than the memory that it may use.
set -u
cd "$TEST_TMPDIR" || exit 1
driver=$OLDPWD/bench/driver
logged='MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver conv -n 1 -c 8 -H 9 -W 9 -k 8'
logged+=' -y 3 -x 3 -p 0 -q 0 -u 1 -v 1 -l 1 -j 1 -m conv -g 1 -F 1 -t 1'

# expect STATUS TEXT FILE: planning FILE in 64 MB gives that status, and TEXT on stderr.
expect() {
  (ulimit -v 64000 && exec "$driver" plan "$3" >out 2>log)
  local status=$?
  [[ $status == "$1" ]] && grep -qF "$2" log && return
  echo "expected status $1 and '$2', but got status $status and: $(cat log)"
  exit 1
}

# 80 MB of short lines before the first of MIOpen's, and then a line of 80 MB.
long_log() {
  yes "$(printf 'epoch 3, step 100, loss 0.25; %.0s' 1 2 3 4 5 6 7 8)" | head -c 80000000
  printf '\n%s\n' "$logged"
  yes 0123456789 | tr -d '\n' | head -c 80000000
  printf ' %s\n' "$logged"
}

expect 0 '2 model, 0 forced, 0 failed' <(long_log)
expect 2 'this is not text' /dev/zero

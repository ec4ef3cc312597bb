#!/usr/bin/env bash
# Usage: lint.sh clang-format|clang-tidy|buildifier|shellcheck [FILE...]
#
# Runs one of the pinned linters, by default on every file of its kind.
set -euo pipefail
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.."
PATH=$(toolchain/install.sh)/tools/bin:$PATH

linter=${1:-}
given=("${@:2}")
files() {
  if ((${#given[@]} > 0)); then
    printf '%s\n' "${given[@]}"
  else
    git ls-files --cached --others --exclude-standard "$@"
  fi
}

case $linter in
  clang-format) files '*.c' '*.cc' '*.h' '*.hip' | xargs clang-format --dry-run --Werror ;;
  clang-tidy)
    toolchain/compile_commands.sh
    # This file instantiates every GPU kernel for every family. The analyzer's
    # default budget for each function would take over ten minutes on it, and
    # module.hip gives the same source that budget.
    budget='--extra-arg=-Xclang --extra-arg=-analyzer-config'
    budget+=' --extra-arg=-Xclang --extra-arg=max-nodes=10000'
    files '*.c' '*.cc' '*.hip' | sed "s|^bench/simulator/programs.cc|$budget &|" |
      xargs -L 1 -P "$(nproc)" clang-tidy --quiet -p .
    ;;
  buildifier)
    # Bazel 7 has these rules built in.
    native=-native-cc-binary,-native-cc-info,-native-cc-library,-native-cc-test
    native+=,-native-cc-toolchain,-native-sh-binary,-native-sh-test
    files '*.bzl' '*.bazel' '*.BUILD' WORKSPACE |
      xargs buildifier -mode=check -lint=warn -warnings="$native"
    ;;
  shellcheck) files '*.sh' bazelw .ci/run | xargs shellcheck --external-sources ;;
  *)
    echo "usage: lint.sh clang-format|clang-tidy|buildifier|shellcheck [FILE...]" >&2
    exit 2
    ;;
esac

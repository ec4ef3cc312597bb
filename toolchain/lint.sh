#!/usr/bin/env bash
# Usage: lint.sh clang-format|clang-tidy|analyzer|buildifier|shellcheck|ruff|mypy [FILE...]
#
# Runs one of the pinned linters, by default on every file of its kind.
# `analyzer` is clang-tidy's static analyzer, which is too slow for .ci/run.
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

# run_aspect CONFIG: runs an aspect of tidy.bzl, so that Bazel caches each file's
# result. The targets come from a query, since //... leaves out manual ones.
run_aspect() {
  local rules='kind("^(cc_|code_objects)", //...)' groups=tidy sources targets strays
  sources=$(files '*.c' '*.cc' '*.hip' | xargs realpath --relative-to=. | sort)
  local checked="$rules except attr(tags, no_tidy, //...)"
  strays=$(./bazelw query "labels(srcs, $checked) + labels(src, $checked) +
    labels(any_type_src, $checked)" |
    sed 's|^//:\?||; s|:|/|' | sort | comm -13 - <(echo "$sources"))
  if [[ -n $strays ]]; then
    printf 'No target compiles these (a header is checked through its includers):\n%s\n' "$strays" >&2
    return 1
  fi
  if ((${#given[@]} > 0)); then groups=tidy:${sources//$'\n'/,tidy:}; fi
  mapfile -t targets < <(./bazelw query "$rules")
  ./bazelw build --config="$1" --output_groups="$groups" --keep_going --show_result=0 "${targets[@]}"
}

case $linter in
  clang-format) files '*.c' '*.cc' '*.h' '*.hip' | xargs clang-format --dry-run --Werror ;;
  clang-tidy) run_aspect tidy ;;
  analyzer) run_aspect analyzer ;;
  buildifier)
    # Bazel 7 has these rules built in.
    native=-native-cc-binary,-native-cc-common,-native-cc-info,-native-cc-library,-native-cc-test
    native+=,-native-cc-toolchain,-native-sh-binary,-native-sh-test
    files '*.bzl' '*.bazel' '*.BUILD' WORKSPACE |
      xargs buildifier -mode=check -lint=warn -warnings="$native"
    ;;
  shellcheck) files '*.sh' bazelw .ci/run | xargs shellcheck --external-sources ;;
  ruff)
    ruff=$(toolchain/install.sh pytorch)/pytorch/bin/ruff
    files '*.py' | xargs "$ruff" check --no-cache
    files '*.py' | xargs "$ruff" format --no-cache --diff
    ;;
  mypy)
    mypy=$(toolchain/install.sh pytorch)/pytorch/bin/mypy
    files '*.py' ':!tests' | xargs "$mypy" --cache-dir=.cache/mypy
    ;;
  *)
    echo "usage: lint.sh clang-format|clang-tidy|analyzer|buildifier|shellcheck|ruff|mypy [FILE...]" >&2
    exit 2
    ;;
esac

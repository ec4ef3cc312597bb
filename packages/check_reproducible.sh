#!/usr/bin/env bash
# Builds the tarball and the wheel from two clones of HEAD, at different paths and
# with separate output bases, and compares them. Arguments go to both builds.
set -euo pipefail

checkout=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/..
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT

sums=()
for place in first second/somewhere/else; do
  git clone --quiet "$checkout" "$work/$place/kiln"
  cd "$work/$place/kiln"
  ./bazelw --batch --output_base="$work/$place/output" build //:dist //:wheel "$@"
  sums+=("$(sha256sum bazel-bin/kiln.tar.gz bazel-bin/wheel/*.whl)")
done
printf '%s\n' "${sums[@]}"
if [[ ${sums[0]} != "${sums[1]}" ]]; then
  echo "FAILED: the two builds differ"
  exit 1
fi
echo "The two builds are identical."

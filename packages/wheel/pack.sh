#!/usr/bin/env bash
# Usage: pack.sh WHEEL ZIPPER KILN_H FILE...
#
# The wheel's bytes depend on the files' contents and names alone.
set -euo pipefail
export LC_ALL=C

wheel=$PWD/$1
zipper=$PWD/$2
version=$(sed -n 's/.*kVersion\[\] = "\(.*\)";/\1/p' "$3")
if [[ ${wheel##*/} != kiln_torch-$version-* ]]; then
  echo "pack.sh: the name in wheel.bzl does not have Kiln's version, $version" >&2
  exit 1
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
info=kiln_torch-$version.dist-info
for file in "${@:4}"; do
  case $file in
    *.py | *.typed | *.so) folder=kiln_torch ;;
    *) folder=$info ;;
  esac
  install -D -m 644 "$file" "$work/$folder/${file##*/}"
done
cd "$work"
sed -i "s/@VERSION@/$version/" "$info/METADATA"

files=(kiln_torch/* "$info"/*)
for file in "${files[@]}"; do
  digest=$(printf '%b' "$(sha256sum "$file" | cut -c1-64 | sed 's/../\\x&/g')" |
    base64 | tr '+/' '-_' | tr -d =)
  echo "$file,sha256=$digest,$(wc -c <"$file")"
done >RECORD
echo "$info/RECORD,," >>RECORD
install -m 644 RECORD "$info"
"$zipper" cC "$wheel" "${files[@]}" "$info/RECORD"

#!/usr/bin/env bash
# Usage: pack.sh TARBALL OBJCOPY KILN_H DRIVER [--into=FOLDER FILE...]...
#
# The tarball's bytes depend on the files' contents and names alone.
set -euo pipefail
export LC_ALL=C

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/kiln
version=$(sed -n 's/.*kVersion\[\] = "\(.*\)";/\1/p' "$3")

for argument in "${@:5}"; do
  case $argument in
    --into=*) folder=$root/${argument#--into=} ;;
    */include/*) install -D -m 644 "$argument" "$folder/${argument##*/include/}" ;;
    *) install -D -m 644 "$argument" "$folder/${argument##*/}" ;;
  esac
done
miopen_version=$(sed -n 's/^#define MIOPEN_VERSION_[A-Z]* //p' "$root/include/miopen/version.h" | paste -sd.)
sed "s/@VERSION@/$miopen_version/" "$root/lib/cmake/kiln/kiln-config-version.cmake" \
  >"$root/lib/miopen/share/cmake/miopen/miopen-config-version.cmake"
ln -s libMIOpen.so.1 "$root/lib/miopen/libMIOpen.so"
sed -i "s/@VERSION@/$version/" "$root"/lib/pkgconfig/* "$root"/lib/cmake/kiln/*
mkdir "$root/bin"
"$2" --strip-all "$4" "$root/bin/kiln-driver"

tar --create --directory="$work" --format=ustar --sort=name --mtime=@0 --owner=0 --group=0 \
  --numeric-owner --mode=a=rX,u+w,a-s kiln | gzip --no-name >"$1"

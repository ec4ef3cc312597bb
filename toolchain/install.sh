#!/usr/bin/env bash
# Usage: install.sh [pytorch]
#
# Prints the directory of the pinned toolchain, or of the pinned PyTorch, after
# installing it if need be.
#
# A conda prefix cannot be moved, so it is installed in place and marked when
# whole. An interrupted run leaves no mark and is redone from the packages
# already downloaded. A second run waits for the first.
set -euo pipefail
# shellcheck source=toolchain/conda.sh
source "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/conda.sh"

choose_environment "$@"
home=$cache_dir/$environment-$(sha256sum <"$lock" | cut -c1-12)

warn_unlocked() {
  say "WARNING: this environment follows toolchain/pins.txt, not the lock file, so" \
    "the output may differ from other builds. To try again, delete $home"
}

# install_prefix CLIENT PREFIX
install_prefix() {
  local client=$1 prefix=$2 specs unexpected
  mapfile -t specs < <(awk -v prefix="$prefix" \
    '$1 == prefix { print $2 "==" $3 "=" $4 }' "$lock")
  say "installing ${#specs[@]} locked package(s) into $home/$prefix"
  if create_prefix "$client" "$home/$prefix" "${specs[@]}"; then
    installed_packages "$home/$prefix" >"$home/$prefix.txt"
    unexpected=$(grep -vxFf "$lock" "$home/$prefix.txt" || true)
    if [[ -n $unexpected ]]; then
      say "these packages do not have the SHA-256 of toolchain/${lock##*/}:" "$unexpected"
      exit 1
    fi
  else
    say "the locked builds cannot be had; trying toolchain/pins.txt"
    mapfile -t specs < <(pinned_specs "$prefix")
    create_prefix "$client" "$home/$prefix" "${specs[@]}" || {
      say "could not install the $environment environment; the cause is above"
      exit 1
    }
    touch "$home/unlocked"
  fi
}

if [[ ! -e $home/complete ]]; then
  if [[ $(uname -sm) != "Linux x86_64" ]]; then
    say "the pinned toolchain is for Linux x86_64, not $(uname -sm)"
    exit 1
  fi
  client=$(find_client)
  mkdir -p "$home"
  exec 9>"$cache_dir/install.lock"
  flock --nonblock 9 || {
    say "waiting for another installation to finish"
    flock 9
  }
  if [[ ! -e $home/complete ]]; then
    # Without this, an interrupted client would look like a missing build.
    trap 'exit 130' INT TERM
    say "first use: installing the $environment environment (about $download to download)"
    rm -f "$home/unlocked"
    for prefix in "${prefixes[@]}"; do install_prefix "$client" "$prefix"; done
    touch "$home/complete"
  fi
fi
if [[ -e $home/unlocked ]]; then warn_unlocked; fi
echo "$home"

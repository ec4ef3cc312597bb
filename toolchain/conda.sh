# shellcheck shell=bash
# What install.sh and update_lock.sh share: calling a conda client, and reading
# the pins and an installed prefix.

toolchain_dir=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
cache_dir=${KILN_CACHE_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/kiln}
readonly toolchain_dir cache_dir

say() { printf 'kiln: %s\n' "$@" >&2; }

# choose_environment [pytorch]: the toolchain, or PyTorch. Each has a lock file of
# its own, so that a change to one does not install the other again.
# shellcheck disable=SC2034  # Used by the scripts that source this one.
choose_environment() {
  environment=${1:-toolchain}
  case $environment in
    toolchain) prefixes=(tools abseil) lock=$toolchain_dir/lock.txt download="650 MB" ;;
    pytorch) prefixes=(pytorch) lock=$toolchain_dir/pytorch_lock.txt download="350 MB" ;;
    *)
      say "there is no environment '$environment'; name pytorch, or none for the toolchain"
      exit 2
      ;;
  esac
}

# Prints the conda client to use, or says how to get one and fails.
find_client() {
  command -v micromamba || command -v mamba || command -v conda || {
    say "installing the toolchain needs micromamba, mamba or conda on PATH." \
      "micromamba is one file and needs no root; to get it, see" \
      "https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
    return 1
  }
}

# create_prefix CLIENT DIRECTORY SPEC...: installs into an emptied DIRECTORY.
create_prefix() {
  local client=$1 directory=$2 options=()
  shift 2
  if [[ $(basename "$directory") == abseil ]]; then options+=(--no-deps); fi
  rm -rf "$directory"
  CONDA_PKGS_DIRS=$cache_dir/packages MAMBA_ROOT_PREFIX=$cache_dir \
    "$client" create --yes --prefix "$directory" "${options[@]}" \
    --override-channels --channel conda-forge "$@" >&2 </dev/null
}

# pinned_specs PREFIX: prints NAME=VERSION for each top-level package.
pinned_specs() {
  awk -v prefix="$1" '$1 == prefix { print $2 }' "$toolchain_dir/pins.txt"
}

# installed_packages DIRECTORY: prints the lock file's line for each package.
installed_packages() {
  local record stem sha256
  for record in "$1"/conda-meta/*.json; do
    stem=$(basename "$record" .json)
    # The package's own digest is the least indented; the rest are its files'.
    sha256=$(grep -E '^ {1,4}"sha256":' "$record" | grep -oE '[0-9a-f]{64}')
    [[ $stem =~ ^(.+)-([^-]+)-([^-]+)$ ]]
    echo "$(basename "$1") ${BASH_REMATCH[*]:1} $sha256"
  done | LC_ALL=C sort
}

#!/usr/bin/env bash
# The installer, against a stand-in for micromamba that downloads nothing.
set -euo pipefail

install=$PWD/toolchain/install.sh
export LOCKS=$PWD/toolchain
cd "$TEST_TMPDIR"

# A PATH with no real conda client on it.
mkdir bin
for tool in awk basename bash cut dirname flock grep mkdir readlink rm sha256sum \
  sleep sort touch uname; do
  ln -s "$(command -v "$tool")" bin/
done

# Runs the installer in a cache named $1, leaving its messages in $1.log.
run() { PATH=$PWD/bin KILN_CACHE_DIR=$PWD/$1 "$install" "${@:2}" 2>>"$1.log"; }
calls() { wc -l <"$1/calls"; }

if run no_client; then exit 1; fi
grep 'needs micromamba, mamba or conda' no_client.log

cat >bin/micromamba <<'END'
#!/usr/bin/env bash
prefix=$4
echo "$*" >>"$KILN_CACHE_DIR/calls"
mkdir -p "$prefix/conda-meta"
case ${MODE:-} in
  no_locked_builds) [[ $* != *==* ]]; exit ;;
  offline) exit 1 ;;
  interrupted) touch "$prefix/debris"; kill -KILL "$PPID"; exit 1 ;;
  slow) sleep 1 ;;
esac
while read -r owner name version build sha256; do
  [[ $owner == "${prefix##*/}" ]] || continue
  [[ ${MODE:-} != tampered || $name != bazel ]] || sha256=${sha256//?/0}
  echo "  \"sha256\": \"$sha256\"," >"$prefix/conda-meta/$name-$version-$build.json"
done < <(sort "$LOCKS"/*lock.txt)
END
chmod +x bin/micromamba

# It installs once.
home=$(run plain)
[[ -d $home/tools && -d $home/abseil && $(run plain) == "$home" && $(calls plain) == 2 ]]
if grep WARNING plain.log; then exit 1; fi

# PyTorch is installed only when it is asked for, and apart.
[[ $(run plain pytorch) != "$home" && -d $(run plain pytorch)/pytorch && $(calls plain) == 3 ]]

# Started twice, it still installs once.
MODE=slow run twice &
MODE=slow run twice
wait $!
[[ $(calls twice) == 2 ]]

# After an interruption it starts clean.
if MODE=interrupted run interrupted; then exit 1; fi
home=$(run interrupted)
[[ -e $home/complete && ! -e $home/tools/debris ]]

# Without the locked builds it takes the pins, and warns every time.
MODE=no_locked_builds run pins
grep ' bazel=[0-9]' pins/calls
run pins
[[ $(grep -c WARNING pins.log) == 2 ]]

# A failure or a wrong digest is an error, and leaves nothing that looks whole.
for mode in offline tampered; do
  if MODE=$mode run $mode; then exit 1; fi
  if MODE=$mode run $mode; then exit 1; fi
done
grep 'could not install' offline.log
grep 'tools bazel' tampered.log

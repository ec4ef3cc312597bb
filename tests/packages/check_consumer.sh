#!/usr/bin/env bash
# Builds and runs examples/bazel as a project of its own, which takes Kiln's HEAD
# from a git URL, and brings its own compiler, Abseil and perf-db. It does so
# with a WORKSPACE and then with a MODULE.bazel.
#
# It needs gcc, and takes minutes, so it is not part of `./bazelw test //...`.
set -euo pipefail

checkout=$(readlink -f "$(dirname "${BASH_SOURCE[0]}")/../..")
home=$("$checkout/toolchain/install.sh")
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
commit=$(git -C "$checkout" rev-parse HEAD)

# stand_in NAME [FILE CONTENT]...
# There is no network, so all of the consumer's dependencies are local folders.
stand_in() {
  local folder=$work/$1
  mkdir -p "$folder"
  echo "module(name = \"$1\")" >"$folder/MODULE.bazel"
  touch "$folder/WORKSPACE" "$folder/BUILD"
  for ((i = 2; i < $#; i += 2)); do
    mkdir -p "$(dirname "$folder/${!i}")"
    printf '%s\n' "${@:i+1:1}" >"$folder/${!i}"
  done
}
native() { for rule in "$@"; do echo "$rule = native.$rule"; done; }
aliases() {
  for name in "$@"; do
    echo "alias(name = '$name', actual = '//:all', visibility = ['//visibility:public'])"
  done
}
library() {
  echo "cc_library(name = '$1', srcs = glob(['lib/*.a'], allow_empty = True),"
  echo "  hdrs = glob(['include/**']), includes = ['include'], visibility = ['//visibility:public'])"
}
stand_in rules_cc cc/BUILD '' cc/defs.bzl "$(native cc_binary cc_library cc_toolchain cc_toolchain_suite)"
stand_in rules_python python/BUILD '' python/defs.bzl "$(native py_binary py_library py_test)"
stand_in bazel_skylib bzl_library.bzl 'def bzl_library(**_): pass' lib/BUILD '' lib/paths.bzl 'paths = struct()'
stand_in highway BUILD "$(library hwy)"
stand_in abseil-cpp BUILD "$(library all)" absl/container/BUILD "$(aliases inlined_vector)" \
  absl/functional/BUILD "$(aliases function_ref)" absl/status/BUILD "$(aliases status statusor)" \
  absl/strings/BUILD "$(aliases strings str_format)" absl/types/BUILD "$(aliases span)"
mkdir "$work/highway/include"
cp -r "$home/tools/include/hwy" "$work/highway/include"
cp -r "$home/abseil/include" "$home/abseil/lib" "$work/abseil-cpp"

mkdir "$work/project"
cd "$work/project"
cp "$checkout"/examples/bazel/* .
echo 'exports_files(glob(["*db.txt"]))' >>BUILD.bazel
# The name of each row of the table of instruction sets.
sed -n 's/^    {"\([a-z0-9_]*\)",.*/\1/p' "$checkout/kernels/cpu/instruction_sets.h" | while read -r target; do
  echo 2x3x32x32x1x3x3x1x2x1x0x0x0x1x1x0x1x1x0x0x1xNCHWxFP32xF=KilnTuned:cpu_igemm,block_depth=17 \
    >"$target.db.txt"
done
echo 'filegroup(name = "perf_dbs", srcs = glob(["*db.txt"]), visibility = ["//visibility:public"])' >>BUILD.bazel

# An empty cache shows that Kiln installs nothing of its own.
run() {
  CC=gcc KILN_CACHE_DIR=$work/cache JAVA_HOME=$home/tools/lib/jvm "$home/tools/bin/bazel-real" --batch \
    --server_javabase="$home/tools/lib/jvm" --output_user_root="$home/tools/share/bazel" \
    --output_base="$work/output$1" run "$@" --cxxopt=-std=c++20 --host_cxxopt=-std=c++20 \
    --repository_disable_download --@kiln//:perf_dbs=//:perf_dbs //:example | tee output.txt
  grep -q '^OK, y = 60 \.\.\. 0, with .*block_depth=17' output.txt
  [[ ! -e $work/cache ]]
}

cat >WORKSPACE <<END
local_repository(name = "rules_cc", path = "../rules_cc")
local_repository(name = "rules_python", path = "../rules_python")
local_repository(name = "bazel_skylib", path = "../bazel_skylib")
local_repository(name = "com_google_absl", path = "../abseil-cpp")
local_repository(name = "com_google_highway", path = "../highway")

load("@bazel_tools//tools/build_defs/repo:git.bzl", "git_repository")
git_repository(name = "kiln", remote = "file://$checkout", commit = "$commit")
load("@kiln//toolchain:repositories.bzl", "kiln_dependencies")
kiln_dependencies()
END
run --noenable_bzlmod

# With no registry, Bazel's own dependencies need stand-ins too.
rm WORKSPACE
stand_in rules_java java/BUILD '' java/defs.bzl "$(native java_binary java_import java_library)"
for module in rules_license rules_proto protobuf zlib apple_support; do stand_in $module; done
stand_in buildozer buildozer_binary.bzl ''
cp -rL "$(cd "$checkout" && ./bazelw info install_base)/platforms" "$work/platforms"
chmod -R u+w "$work/platforms"
cat >"$work/platforms/MODULE.bazel" <<END
module(name = "platforms")
use_repo(use_extension("//host:extension.bzl", "host_platform"), "host_platform")
END
{
  echo 'bazel_dep(name = "kiln")'
  echo 'bazel_dep(name = "rules_cc")'
  echo 'bazel_dep(name = "bazel_skylib")'
  echo "git_override(module_name = 'kiln', remote = 'file://$checkout', commit = '$commit')"
  for folder in "$work"/*/MODULE.bazel; do
    module=$(basename "$(dirname "$folder")")
    echo "local_path_override(module_name = '$module', path = '../$module')"
  done
} >MODULE.bazel.new
mv MODULE.bazel.new MODULE.bazel
run --enable_bzlmod --noenable_workspace --registry="file://$work/none"
echo "Both projects built and ran."

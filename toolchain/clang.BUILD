load("@bazel_tools//tools/cpp:unix_cc_toolchain_config.bzl", "cc_toolchain_config")

package(default_visibility = ["//visibility:public"])

HOME = "%{home}"

TOOLS = HOME + "/tools"

TRIPLE = "x86_64-conda-linux-gnu"

# Without --no-default-config, clang adds the prefix's whole include/, which
# holds the wrong Abseil.
DRIVER_FLAGS = [
    "--no-default-config",
    "--target=" + TRIPLE,
    "--gcc-toolchain=" + TOOLS,
]

exports_files([
    "bin/clang",
    "bin/clang-tidy",
    "bin/ld.bfd",
    "bin/llvm-ar",
    "bin/llvm-nm",
    "bin/llvm-objcopy",
    "bin/llvm-objdump",
    "bin/llvm-readobj",
    "bin/pkg-config",
    "bin/zipper",
    "host.flags",
    "include.flags",
])

filegroup(name = "no_files")

cc_toolchain_config(
    name = "config",
    abi_libc_version = "2.28",
    abi_version = "local",
    builtin_sysroot = TOOLS + "/" + TRIPLE + "/sysroot",
    compile_flags = DRIVER_FLAGS + [
        "-fno-omit-frame-pointer",
        "-momit-leaf-frame-pointer",
    ],
    compiler = "clang",
    cpu = "k8",
    # Not the whole prefix. Bazel does not track the headers under these, and its
    # execution root, through which it sees Kiln's own, is inside the prefix.
    cxx_builtin_include_directories = [
        TOOLS + "/lib/clang",
        TOOLS + "/lib/gcc",
        TOOLS + "/" + TRIPLE + "/sysroot",
        # The precompiled headers name these by their absolute paths.
        HOME + "/abseil/include",
        TOOLS + "/include/gmock",
        TOOLS + "/include/gtest",
    ],
    cxx_flags = ["-std=c++20"],
    dbg_compile_flags = ["-g"],
    host_system_name = "local",
    link_flags = DRIVER_FLAGS + [
        "-fuse-ld=lld",
        "-L" + TOOLS + "/lib",
        "-Wl,--as-needed",
    ],
    link_libs = [
        "-lstdc++",
        "-lm",
        # The shared test and benchmark libraries need the prefix's libstdc++. It
        # comes last, so that a user's own HIP runtime is found before the prefix's.
        "-Wl,-rpath," + TOOLS + "/lib",
    ],
    opt_compile_flags = [
        "-O2",
        "-DNDEBUG",
        "-ffunction-sections",
        "-fdata-sections",
    ],
    opt_link_flags = ["-Wl,--gc-sections"],
    supports_start_end_lib = True,
    target_libc = "glibc",
    target_system_name = "local",
    tool_paths = {
        "ar": TOOLS + "/bin/llvm-ar",
        "cpp": TOOLS + "/bin/clang-cpp",
        "dwp": TOOLS + "/bin/llvm-dwp",
        "gcc": TOOLS + "/bin/clang",
        "gcov": TOOLS + "/bin/llvm-profdata",
        "ld": TOOLS + "/bin/ld.lld",
        "llvm-cov": TOOLS + "/bin/llvm-cov",
        "nm": TOOLS + "/bin/llvm-nm",
        "objcopy": TOOLS + "/bin/llvm-objcopy",
        "objdump": TOOLS + "/bin/llvm-objdump",
        "strip": TOOLS + "/bin/llvm-strip",
    },
    toolchain_identifier = "kiln-clang",
)

cc_toolchain(
    name = "clang",
    all_files = ":no_files",
    compiler_files = ":no_files",
    dwp_files = ":no_files",
    linker_files = ":no_files",
    objcopy_files = ":no_files",
    strip_files = ":no_files",
    toolchain_config = ":config",
)

toolchain(
    name = "toolchain",
    target_compatible_with = [
        "@platforms//cpu:x86_64",
        "@platforms//os:linux",
    ],
    toolchain = ":clang",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)

workspace(name = "kiln")

load("//toolchain:repositories.bzl", "pinned_repositories")

pinned_repositories()

register_toolchains("@kiln_clang//:toolchain")

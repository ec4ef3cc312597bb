cc_library(
    name = "abseil",
    srcs = glob(["lib/libabsl_*.a"]),
    hdrs = glob(["include/absl/**"]),
    includes = ["include"],
    linkopts = ["-pthread"],
    visibility = ["//visibility:public"],
)

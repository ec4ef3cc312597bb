cc_library(
    name = "benchmark",
    srcs = ["lib/libbenchmark.so"],
    hdrs = glob(["include/**"]),
    includes = ["include"],
    visibility = ["//visibility:public"],
)

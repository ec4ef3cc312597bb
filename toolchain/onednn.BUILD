cc_library(
    name = "onednn",
    srcs = [
        "lib/libdnnl.so",
        "lib/libgomp.so",
    ],
    hdrs = glob(["include/oneapi/dnnl/**"]),
    includes = ["include"],
    visibility = ["//visibility:public"],
)

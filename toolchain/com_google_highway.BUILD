cc_library(
    name = "hwy",
    hdrs = glob(
        ["include/hwy/**"],
        exclude = ["include/hwy/contrib/**"],
    ),
    includes = ["include"],
    visibility = ["//visibility:public"],
)

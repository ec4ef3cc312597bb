# The package has no headers; //lib/hip:api declares what Kiln calls.
cc_library(
    name = "runtime",
    srcs = ["lib/libamdhip64.so"],
    visibility = ["//visibility:public"],
)

package(default_visibility = ["//visibility:public"])

cc_library(
    name = "gtest",
    srcs = [
        "lib/libgmock.so",
        "lib/libgtest.so",
    ],
    hdrs = glob(["include/**"]),
    includes = ["include"],
)

cc_library(
    name = "gtest_main",
    srcs = ["lib/libgtest_main.so"],
    deps = [":gtest"],
)

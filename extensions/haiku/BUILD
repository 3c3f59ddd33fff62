load("//tools:defs.bzl", "gtest")

cc_binary(
    name = "haiku",
    srcs = ["haiku.c"],
)

gtest(
    name = "haiku_test",
    data = [
        "haiku.c",
        ":haiku",
    ],
    deps = ["//tools:testing"],
)

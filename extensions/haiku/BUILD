load("//tools:defs.bzl", "gtest")

cc_binary(
    name = "haiku",
    srcs = ["haiku.c"],
    visibility = ["//:__pkg__"],
)

gtest(
    name = "haiku_test",
    data = [
        "haiku.c",
        ":haiku",
    ],
    deps = ["//tools:testing"],
)

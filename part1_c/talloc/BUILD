load("//tools:defs.bzl", "gtest", "single_files")

cc_library(
    name = "library",
    srcs = [
        "linkedlist.c",
        "talloc.c",
    ],
    hdrs = [
        "linkedlist.h",
        "talloc.h",
        "value.h",
    ],
    includes = ["."],
    visibility = ["//extensions/profiling:__pkg__"],
    deps = ["//part1_c/core:arena"],
)

cc_binary(
    name = "linkedlist",
    srcs = ["main.c"],
    visibility = ["//:__pkg__"],
    deps = [":library"],
)

alias(
    name = "talloc",
    actual = ":linkedlist",
    visibility = ["//:__pkg__"],
)

single_files(
    name = "single_files",
    srcs = [
        "linkedlist.c",
        "linkedlist.h",
        "talloc.c",
        "talloc.h",
        "value.h",
    ],
)

cc_binary(
    name = "blocks",
    srcs = ["benchmark_blocks.c"],
    deps = [
        ":library",
        "//tools:stopwatch",
    ],
)

py_binary(
    name = "benchmark",
    srcs = ["benchmark.py"],
    data = [":blocks"],
    visibility = ["//:__pkg__"],
    deps = [
        "//tools:bench",
        "//tools:cli",
    ],
)

gtest(
    name = "talloc_test",
    deps = [
        ":library",
        "//part1_c/core:os",
    ],
)

gtest(
    name = "delivery_test",
    data = [
        ":linkedlist",
        ":single_files",
    ],
    # It runs compilers and other programs, which the sanitizers do not reach.
    tags = [
        "no_asan",
        "no_tsan",
    ],
    deps = ["//tools/single_file_testing"],
)

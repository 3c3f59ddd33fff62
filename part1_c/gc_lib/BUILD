load("//tools:defs.bzl", "gtest", "single_files")
load("//tools/growth:defs.bzl", "growth_benchmark")

cc_library(
    name = "library",
    srcs = ["gc_lib.c"],
    hdrs = ["gc_lib.h"],
    visibility = [
        "//:__pkg__",
        "//extensions/profiling:__pkg__",
    ],
    deps = ["//part1_c/core:blocks"],
)

single_files(
    name = "single_files",
    srcs = [
        "gc_lib.c",
        "gc_lib.h",
    ],
)

cc_binary(
    name = "gc_lib",
    srcs = ["demo.c"],
    copts = ["-O0"],
    visibility = ["//:__pkg__"],
    deps = [":library"],
)

growth_benchmark(
    name = "benchmark",
    srcs = [
        "gc_lib.c",
        "gc_lib.h",
    ],
    library = ":library",
)

gtest(
    name = "gc_lib_test",
    data = [
        ":gc_lib",
        ":single_files",
    ] + glob(["clients/*"]),
    deps = [
        ":library",
        "//tools/single_file_testing",
    ],
)

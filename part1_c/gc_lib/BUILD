load("//tools:defs.bzl", "gtest", "single_files")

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

cc_binary(
    name = "workload",
    srcs = ["subject.c"],
    deps = [
        ":library",
        "//tools/growth:workload",
    ],
)

cc_binary(
    name = "workload_O0",
    srcs = [
        "gc_lib.c",
        "gc_lib.h",
        "subject.c",
    ],
    copts = ["-O0"],
    deps = [
        "//part1_c/core:blocks",
        "//tools/growth:workload",
    ],
)

py_binary(
    name = "benchmark",
    srcs = ["benchmark.py"],
    data = [
        ":workload",
        ":workload_O0",
    ],
    visibility = [
        "//:__pkg__",
        "//tools/growth:__pkg__",
    ],
    deps = ["//tools/growth"],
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

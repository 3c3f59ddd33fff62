load("//tools:defs.bzl", "gtest", "single_files")
load("//tools/growth:defs.bzl", "growth_benchmark")

SOURCES = [
    "chunks.h",
    "hw4.c",
    "permanent.h",
]

HEADERS = [
    "hw4.h",
    "hw4_inspect.h",
]

cc_library(
    name = "hw4",
    srcs = SOURCES,
    hdrs = HEADERS,
    visibility = [
        "//:__pkg__",
        "//extensions/profiling:__pkg__",
    ],
    deps = ["//part1_c/core:blocks"],
)

single_files(
    name = "single_files",
    srcs = ["hw4.c"] + HEADERS,
)

cc_binary(
    name = "malloc_gc",
    srcs = ["main.c"],
    copts = ["-O0"],
    visibility = ["//:__pkg__"],
    deps = [":hw4"],
)

cc_binary(
    name = "debug",
    srcs = ["debug_main.c"],
    copts = ["-O0"],
    visibility = ["//:__pkg__"],
    deps = [":hw4"],
)

growth_benchmark(
    name = "benchmark",
    srcs = SOURCES + HEADERS,
    library = ":hw4",
)

gtest(
    name = "hw4_test",
    data = [
        "main.c",
        ":debug",
        ":malloc_gc",
        ":single_files",
    ] + glob(["clients/*"]),
    # The sanitizers bring a malloc of their own.
    tags = [
        "no_asan",
        "no_tsan",
    ],
    deps = ["//tools/single_file_testing"],
)

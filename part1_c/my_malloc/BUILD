load("//tools:defs.bzl", "gtest", "single_files")

exports_files(["my_malloc.h"])

SOURCES = [
    "block.h",
    "heap.h",
    "my_malloc.c",
    "my_malloc.h",
    "owners.h",
    "segment.h",
]

cc_binary(
    name = "libmymalloc.so",
    srcs = SOURCES,
    copts = ["-fvisibility=hidden"],
    linkopts = [
        "-pthread",
        "-Wl,-soname,libmymalloc.so",
        # An ending thread calls into the library, so dlclose must leave it loaded.
        "-Wl,-z,nodelete",
    ],
    linkshared = True,
    visibility = ["//:__pkg__"],
    deps = ["//part1_c/core:extent"],
)

# The shared library, as a program links it.
cc_library(
    name = "library",
    srcs = [":libmymalloc.so"],
    hdrs = ["my_malloc.h"],
    includes = ["."],
    visibility = ["//extensions/profiling:__pkg__"],
)

single_files(
    name = "single_files",
    srcs = [
        "my_malloc.c",
        "my_malloc.h",
    ],
)

cc_binary(
    name = "patterns",
    srcs = [
        "study/free_list.c",
        "study/free_list.h",
        "study/patterns.c",
    ],
    deps = [
        ":library",
        "//part1_c/core:os",
        "//tools:stopwatch",
    ],
)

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

gtest(
    name = "my_malloc_test",
    deps = [
        ":library",
        "//part1_c/core:extent",
    ],
)

gtest(
    name = "delivery_test",
    data = [
        ":libmymalloc.so",
        ":single_files",
    ],
    # It runs compilers and other programs, which the sanitizers do not reach.
    tags = [
        "no_asan",
        "no_tsan",
    ],
    deps = ["//tools/single_file_testing"],
)

py_binary(
    name = "my_malloc",
    srcs = [
        "study/pictures.py",
        "study/result.py",
        "study/study.py",
    ],
    data = [":patterns"],
    main = "study/study.py",
    visibility = ["//:__pkg__"],
    deps = [
        "//tools:bench",
        "//tools:cli",
        "//tools:plot",
    ],
)

alias(
    name = "benchmark",
    actual = ":my_malloc",
    visibility = ["//:__pkg__"],
)

py_test(
    name = "study_test",
    srcs = ["study/study_test.py"],
    data = [":my_malloc"],
    deps = ["//tools:cli"],
)

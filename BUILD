load("//tools:defs.bzl", "gtest")

exports_files([
    "README.md",
    "pyproject.toml",
])

py_library(
    name = "steps",
    srcs = ["//tools/project:steps.py"],
    deps = ["//tools:cli"],
)

py_binary(
    name = "tour",
    srcs = ["//tools/project:tour.py"],
    data = [
        "//extensions/find_leaks",
        "//extensions/gc",
        "//extensions/glibc_malloc",
        "//extensions/haiku",
        "//extensions/malloc",
        "//extensions/profiling",
        "//extensions/refcount",
        "//part1_c/detect_garbage",
        "//part1_c/gc_lib",
        "//part1_c/malloc_gc",
        "//part1_c/my_malloc",
        "//part1_c/talloc:linkedlist",
        "//part1_c/timing",
        "//part2_lang/c",
        "//part2_lang/detect_gc",
        "//part2_lang/java",
        "//part2_lang/python",
    ],
    deps = [":steps"],
)

py_test(
    name = "tour_test",
    srcs = ["//tools/project:tour_test.py"],
    data = [":tour"],
    deps = [":tour"],
)

py_binary(
    name = "benchmarks",
    srcs = ["//tools/project:benchmarks.py"],
    data = [
        "//extensions/find_leaks:benchmark",
        "//extensions/gc:benchmark",
        "//extensions/malloc:benchmark",
        "//extensions/refcount:benchmark",
        "//part1_c/gc_lib:benchmark",
        "//part1_c/malloc_gc:benchmark",
        "//part1_c/my_malloc",
        "//part1_c/talloc:benchmark",
        "//part2_lang/detect_gc:benchmark",
    ],
    deps = [":steps"],
)

py_binary(
    name = "pictures",
    srcs = ["//tools/project:pictures.py"],
    data = [
        "docs/architecture.dot",
        "//extensions/find_leaks",
        "//extensions/glibc_malloc:diagram",
        "//extensions/profiling",
        "//part1_c/detect_garbage",
        "//part1_c/timing",
        "//part2_lang/detect_gc",
    ],
    deps = [":benchmarks"],
)

py_binary(
    name = "install",
    srcs = ["//tools/project:install.py"],
    data = [
        "//extensions/find_leaks",
        "//extensions/find_leaks:libfind_leaks.so",
        "//extensions/gc:headers",
        "//extensions/gc:libgc.so.1",
        "//extensions/malloc:libheapkit_malloc.so",
        "//extensions/refcount:libheapkit_refcount.so",
        "//extensions/refcount:refcount.h",
        "//part1_c/detect_garbage",
        "//part1_c/gc_lib:single_files",
        "//part1_c/malloc_gc:single_files",
        "//part1_c/my_malloc:libmymalloc.so",
        "//part1_c/my_malloc:my_malloc.h",
        "//part1_c/my_malloc:single_files",
        "//part1_c/talloc:single_files",
    ],
    deps = ["//tools:cli"],
)

gtest(
    name = "install_test",
    srcs = ["//tools/project:install_test.cc"],
    data = [":install"],
    # Its clients are built by plain gcc.
    tags = [
        "no_asan",
        "no_tsan",
    ],
    deps = ["//tools:testing"],
)

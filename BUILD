load("//tools:defs.bzl", "gtest")

exports_files([
    "README.md",
    "pyproject.toml",
])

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

cc_binary(
    name = "glibc_malloc",
    srcs = [
        "chunk.h",
        "glibc_malloc.c",
    ],
    # An optimiser would remove the very calls that are on show.
    copts = ["-O0"],
    linkopts = ["-pthread"],
    visibility = ["//:__pkg__"],
    deps = ["//part2_lang/c:lesson"],
)

py_binary(
    name = "diagram",
    srcs = ["diagram.py"],
    data = ["diagram.dot"],
    visibility = ["//:__pkg__"],
    deps = ["//tools:cli"],
)

py_test(
    name = "glibc_malloc_test",
    srcs = ["glibc_malloc_test.py"],
    data = [":glibc_malloc"],
    deps = ["//part2_lang:lesson_testing"],
)

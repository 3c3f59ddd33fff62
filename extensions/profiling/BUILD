cc_binary(
    name = "workload",
    srcs = [
        "workload.c",
        "//extensions/malloc:libheapkit_malloc.so",
    ],
    deps = [
        "//extensions/gc:gc_client",
        "//part1_c/my_malloc:library",
        "//tools:stopwatch",
    ],
)

py_binary(
    name = "profiling",
    srcs = [
        "flame.py",
        "profiling.py",
        "stacks.py",
    ],
    data = [":workload"],
    visibility = ["//:__pkg__"],
    deps = [
        "//tools:bench",
        "//tools:cli",
        "//tools:plot",
    ],
)

py_test(
    name = "profiling_test",
    srcs = ["profiling_test.py"],
    data = [":profiling"],
    deps = [":profiling"],
)

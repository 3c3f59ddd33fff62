cc_binary(
    name = "libheapkit_malloc.so",
    srcs = [
        "entry.h",
        "malloc.c",
        "new_delete.c",
        "statistics.c",
    ],
    copts = [
        "-fvisibility=hidden",
        "-fno-plt",
        # bad_alloc is thrown through these functions.
        "-fexceptions",
    ],
    linkopts = [
        "-Wl,-soname,libheapkit_malloc.so",
        "-Wl,--as-needed",
        "-Wl,-z,nodelete",
        # So that our fork handlers are the first to be registered.
        "-Wl,-z,initfirst",
    ],
    linkshared = True,
    visibility = [
        "//:__pkg__",
        "//extensions/malloc:__subpackages__",
        "//extensions/profiling:__pkg__",
        "//part1_c/timing:__pkg__",
    ],
    deps = ["//part1_c/core:slab"],
)

cc_binary(
    name = "benchmark/patterns",
    srcs = glob([
        "benchmark/*.c",
        "benchmark/*.h",
    ]),
    # The compiler may otherwise drop or merge the very calls that are being timed.
    copts = ["-fno-builtin-" + name for name in [
        "malloc",
        "calloc",
        "realloc",
        "free",
    ]],
    deps = ["//tools:stopwatch"],
)

py_binary(
    name = "benchmark/benchmark",
    srcs = ["benchmark/benchmark.py"],
    data = [
        "benchmark/workload.pl",
        "benchmark/workload.py",
        ":benchmark/patterns",
        ":libheapkit_malloc.so",
    ],
    deps = [
        "//tools:bench",
        "//tools:cli",
        "//tools:plot",
    ],
)

alias(
    name = "benchmark",
    actual = ":benchmark/benchmark",
)

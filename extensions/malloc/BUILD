load("//tools:defs.bzl", "gtest")

# The compiler may otherwise drop or merge the very calls that are being timed or tested.
KEEP_CALLS = ["-fno-builtin-" + name for name in [
    "aligned_alloc",
    "calloc",
    "free",
    "malloc",
    "posix_memalign",
    "realloc",
]]

# A sanitizer has a malloc of its own. //part1_c/core:slab_test runs under both.
NO_SANITIZERS = [
    "no_asan",
    "no_tsan",
]

cc_binary(
    name = "libheapkit_malloc.so",
    srcs = [
        "entry.h",
        "fork.c",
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
    copts = KEEP_CALLS,
    deps = ["//tools:stopwatch"],
)

py_library(
    name = "allocators",
    srcs = ["benchmark/allocators.py"],
    data = [
        ":benchmark/patterns",
        ":libheapkit_malloc.so",
    ],
    deps = [
        "//tools:bench",
        "//tools:cli",
    ],
)

py_binary(
    name = "malloc",
    srcs = ["try_malloc.py"],
    main = "try_malloc.py",
    visibility = ["//:__pkg__"],
    deps = [":allocators"],
)

py_binary(
    name = "benchmark/benchmark",
    srcs = ["benchmark/benchmark.py"],
    data = [
        "benchmark/workload.pl",
        "benchmark/workload.py",
    ],
    deps = [
        ":allocators",
        "//tools:plot",
    ],
)

alias(
    name = "benchmark",
    actual = ":benchmark/benchmark",
    visibility = ["//:__pkg__"],
)

[cc_binary(
    name = "tests/" + source.split(".")[0],
    testonly = True,
    srcs = [
        "benchmark/patterns.h",
        "tests/" + source,
    ],
    copts = KEEP_CALLS,
    deps = ["//tools:stopwatch"],
) for source in [
    "hard_cases.c",
    "own_new.cc",
]]

cc_binary(
    name = "tests/failing_mmap",
    srcs = ["tests/failing_mmap.c"],
    copts = KEEP_CALLS,
    deps = ["//tools:failing_mmap"],
)

gtest(
    name = "rules_test",
    srcs = [
        "tests/rules_test.cc",
        ":libheapkit_malloc.so",
    ],
    copts = KEEP_CALLS,
    tags = NO_SANITIZERS,
)

gtest(
    name = "preload_test",
    srcs = ["tests/preload_test.cc"],
    data = [
        "benchmark/workload.pl",
        "benchmark/workload.py",
        ":libheapkit_malloc.so",
        ":malloc",
        ":tests/failing_mmap",
        ":tests/hard_cases",
        ":tests/own_new",
    ],
    tags = NO_SANITIZERS,
    deps = ["//tools:testing"],
)

package(default_visibility = ["//part1_c:__subpackages__"])

cc_library(
    name = "workload",
    srcs = ["workload.c"],
    hdrs = ["workload.h"],
    linkstatic = True,
    deps = ["//tools:stopwatch"],
    alwayslink = True,
)

cc_binary(
    name = "boehm",
    srcs = ["boehm.c"],
    deps = [":workload"],
)

py_library(
    name = "growth",
    srcs = ["growth.py"],
    data = [":boehm"],
    deps = [
        "//tools:bench",
        "//tools:cli",
        "//tools:plot",
    ],
)

py_test(
    name = "growth_test",
    srcs = ["growth_test.py"],
    data = [
        "//part1_c/gc_lib:benchmark",
        "//part1_c/malloc_gc:benchmark",
    ],
    deps = ["//tools:cli"],
)

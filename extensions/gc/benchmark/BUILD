package(default_visibility = ["//extensions/gc:__subpackages__"])

py_binary(
    name = "run",
    srcs = ["run.py"],
    data = [":client"],
    visibility = ["//visibility:public"],
    deps = [
        ":libraries",
        ":real",
        "//tools:bench",
        "//tools:cli",
        "//tools:plot",
    ],
)

py_library(
    name = "libraries",
    srcs = ["libraries.py"],
    data = [
        ":no_userfaultfd",
        "//extensions/gc:libgc.so.1",
    ],
    deps = [
        "//tools:bench",
        "//tools:cli",
    ],
)

py_library(
    name = "real",
    srcs = ["real.py"],
    data = glob(["workloads/*"]),
    deps = [
        "//tools:bench",
        "//tools:cli",
    ],
)

cc_binary(
    name = "client",
    srcs = [
        "client.c",
        "client.h",
    ] + glob(["programs/*.c"]),
    deps = [
        "//extensions/gc:gc_client",
        "//tools:stopwatch",
    ],
)

cc_binary(
    name = "no_userfaultfd",
    srcs = ["no_userfaultfd.c"],
)

py_test(
    name = "run_test",
    srcs = ["run_test.py"],
    deps = [":run"],
)

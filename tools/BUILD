package(default_visibility = ["//visibility:public"])

py_library(
    name = "cli",
    srcs = ["cli.py"],
)

py_library(
    name = "bench",
    srcs = ["bench.py"],
    data = [":launch"],
    deps = [":cli"],
)

py_library(
    name = "plot",
    srcs = ["plot.py"],
    deps = [":cli"],
)

py_binary(
    name = "single_file",
    srcs = ["single_file.py"],
)

cc_binary(
    name = "launch",
    srcs = ["launch.c"],
    deps = [":stopwatch"],
)

cc_library(
    name = "stopwatch",
    hdrs = ["stopwatch.h"],
)

cc_library(
    name = "failing_mmap",
    srcs = ["failing_mmap.c"],
    hdrs = ["failing_mmap.h"],
    linkopts = ["-rdynamic"],
)

cc_library(
    name = "testing",
    testonly = True,
    srcs = ["testing.cc"],
    hdrs = ["testing.h"],
    deps = ["@googletest//:gtest_main"],
)

config_setting(
    name = "x86_64",
    constraint_values = ["@platforms//cpu:x86_64"],
)

load("//tools:defs.bzl", "gtest")

# Sanitizers move locals off the stack, take over signals and reserve terabytes, which is what
# these tests examine. One of them builds its own client with AddressSanitizer.
UNSANITIZED = [
    "no_asan",
    "no_tsan",
]

CASES = glob(["cases/*"])

gtest(
    name = "cases_test",
    data = CASES + [
        "debian_imports.txt",
        ":containers",
        ":failing_mmap",
        ":late_load",
        ":stress",
        "//extensions/gc:headers",
        "//tools:stopwatch.h",
    ],
    shard_count = 4,
    tags = UNSANITIZED,
    deps = [":clients"],
)

gtest(
    name = "huge_heap_test",
    tags = UNSANITIZED,
    deps = [":clients"],
)

[gtest(
    name = name,
    deps = ["//extensions/gc:pure_parts"],
) for name in [
    "address_table_test",
    "policy_test",
]]

py_test(
    name = "real_programs_test",
    srcs = ["real_programs_test.py"],
    data = glob(["scripts/*"]),
    deps = [
        "//extensions/gc/benchmark:libraries",
        "//extensions/gc/benchmark:real",
        "//tools:bench",
        "//tools:cli",
    ],
)

cc_library(
    name = "clients",
    testonly = True,
    hdrs = ["clients.h"],
    data = [
        ":cases_client",
        ":plugin.so",
        "//extensions/gc:libgc.so.1",
        "//extensions/gc/benchmark:no_userfaultfd",
    ],
    deps = ["//tools:testing"],
)

cc_binary(
    name = "cases_client",
    srcs = CASES,
    linkopts = ["-rdynamic"],  # for the plugin
    deps = [
        "//extensions/gc:gc_client",
        "//tools:stopwatch",
    ],
)

cc_binary(
    name = "plugin.so",
    srcs = ["plugin.c"],
    linkshared = True,
)

cc_binary(
    name = "containers",
    srcs = ["containers.cc"],
    deps = ["//extensions/gc:gc_client"],
)

cc_binary(
    name = "failing_mmap",
    srcs = ["failing_mmap.c"],
    deps = [
        "//extensions/gc:gc_client",
        "//tools:failing_mmap",
    ],
)

cc_binary(
    name = "late_load",
    srcs = ["late_load.c"],
)

cc_binary(
    name = "stress",
    srcs = glob(["graphs/*"]),
    visibility = ["//visibility:public"],
    deps = [
        "//extensions/gc:gc_client",
        "//tools:stopwatch",
    ],
)

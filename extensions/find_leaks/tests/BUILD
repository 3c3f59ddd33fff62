load("//tools:defs.bzl", "gtest")

[
    cc_binary(
        name = name,
        testonly = True,
        srcs = glob(["*cases.*"]),
        copts = [level],
        deps = ["//part1_c/core:os"],
    )
    for name, level in [
        ("cases_O0", "-O0"),
        ("cases_O2", "-O2"),
    ]
]

cc_binary(
    name = "static_program",
    testonly = True,
    srcs = ["//extensions/find_leaks:example.c"],
    linkopts = ["-static"],
    tags = ["manual"],  # sanitizers cannot link it
)

cc_binary(
    name = "libplugin.so",
    testonly = True,
    srcs = ["plugin.c"],
    linkshared = True,
)

cc_binary(
    name = "cpp_program",
    testonly = True,
    srcs = ["cpp_program.cc"],
)

cc_binary(
    name = "own_malloc",
    testonly = True,
    srcs = ["own_malloc.c"],
)

# Sanitizers bring a malloc of their own, which is the one thing that find_leaks cannot work with.
[
    gtest(
        name = name,
        srcs = [],
        args = ["--gtest_filter=" + selection],
        data = [
            "heap_cases.c",
            ":cases_O0",
            ":cases_O2",
            ":cpp_program",
            ":libplugin.so",
            ":own_malloc",
            ":static_program",
            "//extensions/find_leaks",
        ],
        tags = [
            "no_asan",
            "no_tsan",
        ],
        deps = [":checks"],
    )
    for name, selection in [
        ("find_leaks_test", "-Valgrind.*"),
        ("valgrind_test", "Valgrind.*"),
    ]
]

cc_library(
    name = "checks",
    testonly = True,
    srcs = ["find_leaks_test.cc"],
    copts = [
        "-O0",
        "-g1",
    ],
    deps = ["//tools:testing"],
    alwayslink = True,
)

gtest(
    name = "table_test",
    deps = ["//extensions/find_leaks:table"],
)

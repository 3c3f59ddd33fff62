SIMULATOR = [
    "detect_garbage.c",
    "dot.c",
    "findings.c",
    "print.c",
    "references.c",
    "simulator.h",
    "variables.c",
]

USERS = [
    "//:__pkg__",
    "//extensions:__subpackages__",
]

exports_files(
    ["detect_garbage.h"],
    visibility = USERS,
)

filegroup(
    name = "sources",
    srcs = SIMULATOR + ["detect_garbage.h"],
    visibility = USERS,
)

cc_library(
    name = "simulator",
    srcs = SIMULATOR,
    hdrs = ["detect_garbage.h"],
    copts = ["-fvisibility=hidden"],
    includes = ["."],
    visibility = USERS,
    deps = [
        "//part1_c/core:mark",
        "//part1_c/heap_graph",
    ],
    # A shared library made of it must keep the functions that only a binding calls.
    alwayslink = True,
)

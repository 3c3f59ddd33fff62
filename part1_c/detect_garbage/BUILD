load("//tools:defs.bzl", "gtest")

EXAMPLES = [
    "cycle",
    "reachable_cycle",
    "reassignment",
]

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

cc_library(
    name = "scenario",
    srcs = ["command/scenario.c"],
    hdrs = ["command/scenario.h"],
    deps = [
        ":simulator",
        "//part1_c/heap_graph",
    ],
)

# Each NAME.heap becomes the C string EXAMPLE_NAME.
genrule(
    name = "example_texts",
    srcs = ["examples/{}.heap".format(name) for name in EXAMPLES],
    outs = ["example_texts.c"],
    cmd = r"""for file in $(SRCS); do
      echo "const char EXAMPLE_$$(basename $$file .heap)[] ="
      sed 's/["\\]/\\&/g; s/.*/"&\\n"/' $$file
      echo ";"
    done >$@""",
)

cc_binary(
    name = "detect_garbage",
    srcs = glob(
        ["command/*"],
        exclude = ["command/scenario.*"],
    ) + [":example_texts"],
    visibility = ["//visibility:public"],
    deps = [
        ":scenario",
        ":simulator",
        "//part1_c/core:os",
        "//part1_c/heap_graph",
    ],
)

[cc_binary(
    name = "example_" + name,
    srcs = ["examples/{}.c".format(name)],
    deps = [":simulator"],
) for name in EXAMPLES]

gtest(
    name = "simulator_test",
    linkopts = ["-Wl,--wrap=" + name for name in [
        "calloc",
        "malloc",
        "mmap",
        "mremap",
        "realloc",
        "reallocarray",
        "strdup",
    ]],
    deps = [
        ":scenario",
        ":simulator",
    ],
)

gtest(
    name = "command_test",
    data = [":detect_garbage"] + [":example_" + name for name in EXAMPLES],
    deps = ["//tools:testing"],
)

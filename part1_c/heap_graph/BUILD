load("//tools:defs.bzl", "gtest")

package(default_visibility = [
    "//:__pkg__",
    "//extensions:__subpackages__",
    "//part1_c/detect_garbage:__pkg__",
])

filegroup(
    name = "sources",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
)

cc_library(
    name = "heap_graph",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    copts = ["-fvisibility=hidden"],
    linkstatic = True,
    deps = ["//part1_c/core:os"],
)

gtest(
    name = "heap_graph_test",
    deps = [
        ":heap_graph",
        "//tools:testing",
    ],
)

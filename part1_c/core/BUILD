load(":module.bzl", "core_module")

package(default_visibility = ["//visibility:public"])

filegroup(
    name = "headers",
    srcs = glob(["*.h"]),
)

filegroup(
    name = "sources",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
)

core_module(name = "os")

core_module(
    name = "extent",
    deps = [":os"],
)

core_module(
    name = "arena",
    deps = [":os"],
)

core_module(
    name = "blocks",
    deps = [
        ":bitmap",
        ":extent",
        ":mark",
        ":roots",
    ],
)

core_module(
    name = "roots",
    deps = [":os"],
)

core_module(
    name = "mark",
    deps = [":os"],
)

core_module(name = "bitmap")

core_module(name = "size_class")

core_module(
    name = "pages",
    deps = [
        ":bitmap",
        ":extent",
        ":os",
        ":size_class",
    ],
)

core_module(
    name = "slab",
    deps = [
        ":arena",
        ":bitmap",
        ":pages",
        ":size_class",
    ],
)

core_module(
    name = "world",
    # ThreadSanitizer holds signals back until a thread next calls into it.
    test_tags = ["no_tsan"],
    deps = [
        ":os",
        ":roots",
    ],
)

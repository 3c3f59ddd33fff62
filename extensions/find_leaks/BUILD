package(default_visibility = [
    ":__subpackages__",
    "//:__pkg__",
])

exports_files(["example.c"])

cc_binary(
    name = "find_leaks",
    srcs = glob(["command/*"]),
    data = [
        ":example",
        ":libfind_leaks.so",
    ],
    linkopts = [
        "-lstdc++exp",  # for libbacktrace alone
        "-Wl,--wrap=dl_iterate_phdr",
        "-l:libsupc++.a",  # for the demangler alone
    ],
    deps = [
        ":settings",
        "//part1_c/heap_graph",
    ],
)

cc_library(
    name = "settings",
    srcs = ["settings.c"],
    hdrs = [
        "findings.h",
        "settings.h",
    ],
    copts = ["-fvisibility=hidden"],
    linkstatic = True,
)

cc_binary(
    name = "libfind_leaks.so",
    srcs = glob(
        ["preload/*"],
        exclude = ["preload/table.*"],
    ),
    copts = [
        "-fvisibility=hidden",
        "-fno-builtin-malloc",
    ],
    linkopts = [
        # Our own copy of the unwinder: the program's may call malloc while it holds its lock.
        "-static-libgcc",
        "-Wl,--as-needed,-z,now,-z,nodelete,-z,initfirst",
    ],
    linkshared = True,
    deps = [
        ":settings",
        ":table",
        "//part1_c/core:mark",
        "//part1_c/core:slab",
        "//part1_c/core:world",
    ],
)

cc_binary(
    name = "example",
    srcs = ["example.c"],
    copts = ["-O0"],  # an optimiser would remove the allocations
)

cc_library(
    name = "table",
    srcs = ["preload/table.c"],
    hdrs = ["preload/table.h"],
    copts = ["-fvisibility=hidden"],
    linkstatic = True,
    deps = ["//part1_c/core:os"],
)

cc_binary(
    name = "workloads",
    srcs = ["workloads.c"],
    copts = [
        "-O0",
        "-fno-omit-frame-pointer",
    ],
    deps = ["//tools:stopwatch"],
)

py_binary(
    name = "benchmark",
    srcs = ["benchmark.py"],
    data = [
        ":find_leaks",
        ":workloads",
    ],
    deps = [
        "//tools:bench",
        "//tools:cli",
    ],
)

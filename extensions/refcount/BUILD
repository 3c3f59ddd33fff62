load("//tools:defs.bzl", "gtest")

COPTS = [
    "-fno-plt",
    "-fno-semantic-interposition",
    "-fvisibility=hidden",
]

exports_files(["refcount.h"])

cc_library(
    name = "header",
    hdrs = ["refcount.h"],
    includes = ["."],
)

cc_library(
    name = "library",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = ["refcount.h"],
    ),
    copts = COPTS,
    linkopts = ["-pthread"],
    linkstatic = True,
    visibility = ["//extensions/profiling:__pkg__"],
    deps = [
        ":header",
        "//part1_c/core:os",
        "//part1_c/core:slab",
    ],
    alwayslink = True,
)

# python/heapkit_build.py builds the same two libraries for pip.
cc_binary(
    name = "libheapkit_refcount.so",
    linkopts = [
        "-Wl,-Bsymbolic-functions",
        "-Wl,-soname,libheapkit_refcount.so",
        "-Wl,-z,nodelete",
    ],
    linkshared = True,
    visibility = ["//:__pkg__"],
    deps = [":library"],
)

cc_binary(
    name = "python/heapkit/libheapkit_python.so",
    srcs = glob(["glue/*"]),
    copts = COPTS,
    linkshared = True,
    deps = [
        ":header",
        "//part1_c/detect_garbage:simulator",
        "//part1_c/heap_graph",
    ],
)

[
    genrule(
        name = "package_" + file.replace(".", "_"),
        srcs = [file],
        outs = [folder + file],
        cmd = "cp $< $@",
    )
    for file, folder in {
        "libheapkit_refcount.so": "python/heapkit/",
        "refcount.h": "python/heapkit/include/",
    }.items()
]

py_library(
    name = "heapkit",
    srcs = glob(["python/heapkit/*.py"]),
    data = [
        "python/heapkit/include/refcount.h",
        "python/heapkit/libheapkit_python.so",
        "python/heapkit/libheapkit_refcount.so",
    ],
    imports = ["python"],
    visibility = ["//visibility:public"],
)

cc_binary(
    name = "example/libtree.so",
    srcs = ["example/tree.c"],
    linkshared = True,
    deps = [":header"],
)

py_library(
    name = "example_binding",
    srcs = [
        "example/mistakes.py",
        "example/tree.py",
    ],
    data = ["example/libtree.so"],
    deps = [":heapkit"],
)

py_binary(
    name = "refcount",
    srcs = ["example/main.py"],
    main = "example/main.py",
    visibility = ["//:__pkg__"],
    deps = [
        ":example_binding",
        "//tools:cli",
    ],
)

# Linked against the shared library, as a user's program would be.
cc_binary(
    name = "timings/native",
    srcs = [
        "timings/native.cc",
        ":libheapkit_refcount.so",
    ],
    deps = [
        ":header",
        "//tools:stopwatch",
    ],
)

py_binary(
    name = "benchmark",
    srcs = glob(["timings/*.py"]),
    data = ["timings/native"],
    main = "timings/benchmark.py",
    visibility = ["//:__pkg__"],
    deps = [
        ":example_binding",
        "//tools:bench",
    ],
)

gtest(
    name = "refcount_test",
    srcs = ["tests/refcount_test.cc"],
    deps = [
        ":library",
        "//part1_c/core:os",
    ],
)

gtest(
    name = "without_barrier_test",
    srcs = [
        "tests/refcount_test.cc",
        "tests/refuse_barrier.c",
    ],
    linkopts = ["-Wl,--wrap=syscall"],
    deps = [
        ":library",
        "//part1_c/core:os",
    ],
)

[
    py_test(
        name = name,
        srcs = [
            "tests/{}.py".format(name),
            "tests/support.py",
        ],
        data = [
            "glue/glue.h",
            "refcount.h",
        ],
        deps = [":example_binding"],
    )
    for name in [
        "binding_test",
        "border_test",
        "object_test",
        "simulator_test",
    ]
]

py_test(
    name = "pip_test",
    srcs = ["tests/pip_test.py"],
    data = glob([
        "*.c",
        "*.h",
        "example/tree.*",
        "glue/*",
        "python/heapkit/*.py",
    ]) + [
        "python/heapkit/py.typed",
        "python/heapkit_build.py",
        "//:README.md",
        "//:pyproject.toml",
        "//part1_c/core:sources",
        "//part1_c/detect_garbage:sources",
        "//part1_c/heap_graph:sources",
    ],
)

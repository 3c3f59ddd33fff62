CLIENTS = [
    "//:__pkg__",
    "//extensions/gc:__subpackages__",
    "//extensions/profiling:__pkg__",
    "//part2_lang/detect_gc:__pkg__",
]

HEADERS = glob(["include/*.h"])

# Programs written for Boehm's collector say both <gc.h> and <gc/gc.h>.
FORWARDERS = [header.replace("include/", "include/gc/") for header in HEADERS]

genrule(
    name = "forwarders",
    outs = FORWARDERS,
    cmd = """for header in $(OUTS); do echo "#include \\"../$${header##*/}\\"" >$$header; done""",
)

filegroup(
    name = "headers",
    srcs = HEADERS + FORWARDERS,
    visibility = CLIENTS,
)

cc_library(
    name = "collector",
    srcs = glob(
        ["*.c"],
        exclude = ["demo.c"],
    ),
    hdrs = glob(["*.h"]) + HEADERS,
    copts = [
        "-fvisibility=hidden",
        "-fno-semantic-interposition",
        "-fno-plt",
    ] + select({
        "//tools:x86_64": ["-mpopcnt"],
        "//conditions:default": [],
    }),
    linkstatic = True,
    local_defines = ["_GNU_SOURCE"],
    deps = [
        "//part1_c/core:mark",
        "//part1_c/core:pages",
        "//part1_c/core:size_class",
        "//part1_c/core:world",
    ],
    alwayslink = True,
)

# The parts that touch no heap, and can be tested alone.
cc_library(
    name = "pure_parts",
    testonly = True,
    srcs = [
        "address_table.c",
        "policy.c",
    ],
    hdrs = [
        "address_table.h",
        "policy.h",
    ],
    local_defines = ["_GNU_SOURCE"],
    visibility = ["//extensions/gc/tests:__pkg__"],
    deps = ["//part1_c/core:os"],
)

cc_binary(
    name = "libgc.so.1",
    linkopts = [
        "-Wl,-soname,libgc.so.1",
        # Functions only: the exported variables may have been copied into the program.
        "-Wl,-Bsymbolic-functions",
        # Our signal handler and helper threads outlive a dlclose.
        "-Wl,-z,nodelete",
        "-Wl,--as-needed",
    ],
    linkshared = True,
    visibility = CLIENTS,
    deps = [":collector"],
)

cc_library(
    name = "gc_client",
    srcs = [":libgc.so.1"],
    hdrs = [":headers"],
    includes = ["include"],
    # With these tags LD_LIBRARY_PATH comes first, and can choose Boehm's library instead.
    linkopts = ["-Wl,--enable-new-dtags"],
    visibility = CLIENTS,
)

cc_binary(
    name = "gc",
    srcs = ["demo.c"],
    visibility = CLIENTS,
    deps = [":gc_client"],
)

alias(
    name = "benchmark",
    actual = "//extensions/gc/benchmark:run",
    visibility = CLIENTS,
)

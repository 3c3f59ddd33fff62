cc_binary(
    name = "measure",
    srcs = ["measure.c"],
    # Otherwise the first call would include the loader's search for malloc.
    linkopts = ["-Wl,-z,now"],
    deps = [
        "//part1_c/core:os",
        "//tools:stopwatch",
    ],
)

cc_binary(
    name = "probe",
    srcs = ["probe.c"],
    linkopts = ["-ldl"],
    deps = ["//tools:stopwatch"],
)

py_binary(
    name = "timing",
    srcs = [
        "allocators.py",
        "experiment.py",
        "graphs.py",
        "report.py",
        "timing.py",
    ],
    data = [
        ":measure",
        ":probe",
        "//extensions/malloc:libheapkit_malloc.so",
    ],
    visibility = ["//visibility:public"],
    deps = [
        "//tools:bench",
        "//tools:cli",
        "//tools:plot",
    ],
)

cc_binary(
    name = "libtest_wrapper.so",
    testonly = True,
    srcs = ["test_wrapper.c"],
    linkshared = True,
)

py_test(
    name = "timing_test",
    srcs = ["timing_test.py"],
    data = [
        ":libtest_wrapper.so",
        ":timing",
    ],
    deps = [":timing"],
)

py_library(
    name = "detector",
    srcs = [
        "detector.py",
        "rhythm.py",
        "spikes.py",
    ],
)

py_library(
    name = "timings_file",
    srcs = [
        "durations.py",
        "table.py",
        "timings_file.py",
    ],
    deps = [
        ":detector",
        "//tools:cli",
    ],
)

py_library(
    name = "experiment",
    srcs = [
        "experiment.py",
        "report.py",
    ],
    data = [
        "TimedCalls.java",
        "timed_calls.py",
        ":timed_calls",
    ],
    deps = [
        ":detector",
        ":timings_file",
        "//tools:bench",
        "//tools:cli",
        "//tools:plot",
    ],
)

cc_binary(
    name = "timed_calls",
    srcs = ["timed_calls.c"],
    deps = [
        "//extensions/gc:gc_client",
        "//tools:stopwatch",
    ],
)

py_binary(
    name = "detect_gc",
    srcs = ["detect_gc.py"],
    visibility = ["//:__pkg__"],
    deps = [":experiment"],
)

py_binary(
    name = "benchmark",
    srcs = ["benchmark.py"],
    visibility = ["//:__pkg__"],
    deps = [":experiment"],
)

py_test(
    name = "detector_test",
    srcs = ["detector_test.py"],
    deps = [":detector"],
)

py_test(
    name = "timings_file_test",
    srcs = ["timings_file_test.py"],
    deps = [":timings_file"],
)

py_test(
    name = "detect_gc_test",
    srcs = ["detect_gc_test.py"],
    data = [":detect_gc"],
    deps = [":experiment"],
)

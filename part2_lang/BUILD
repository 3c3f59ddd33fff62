py_library(
    name = "lesson_testing",
    testonly = True,
    srcs = ["lesson_testing.py"],
    visibility = [
        "//extensions/glibc_malloc:__pkg__",
        "//part2_lang:__subpackages__",
    ],
    deps = ["//tools:cli"],
)

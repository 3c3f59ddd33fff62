cc_library(
    name = "lesson",
    srcs = ["lesson.c"],
    hdrs = ["lesson.h"],
    visibility = ["//extensions/glibc_malloc:__pkg__"],
)

cc_binary(
    name = "c",
    srcs = ["in_c.c"],
    # An optimiser would remove the very calls that are on show.
    copts = ["-O0"],
    visibility = ["//:__pkg__"],
    deps = [":lesson"],
)

py_test(
    name = "c_test",
    srcs = ["c_test.py"],
    data = [":c"],
    deps = ["//part2_lang:lesson_testing"],
)

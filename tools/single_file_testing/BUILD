cc_library(
    name = "single_file_testing",
    testonly = True,
    srcs = ["single_file_testing.cc"],
    hdrs = ["single_file_testing.h"],
    data = ["client.h"],
    visibility = ["//visibility:public"],
    deps = ["//tools:testing"],
)

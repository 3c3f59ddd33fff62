py_binary(
    name = "java",
    srcs = ["java.py"],
    data = glob(["*.java"]),
    visibility = ["//:__pkg__"],
    deps = ["//tools:cli"],
)

py_test(
    name = "java_test",
    srcs = ["java_test.py"],
    data = [":java"],
    deps = ["//part2_lang:lesson_testing"],
)

py_binary(
    name = "python",
    srcs = [
        "leaks.py",
        "lifetimes.py",
        "pools.py",
        "python.py",
    ],
    visibility = ["//:__pkg__"],
    deps = ["//tools:cli"],
)

py_test(
    name = "python_test",
    srcs = ["python_test.py"],
    data = [":python"],
    deps = ["//part2_lang:lesson_testing"],
)

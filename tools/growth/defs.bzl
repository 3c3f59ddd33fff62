"""The growth benchmark of one collected heap."""

def growth_benchmark(name, library, srcs):
    """Builds the package's subject.c into the two programs that its benchmark.py runs.

    Args:
      name: the benchmark.
      library: the heap, as Bazel builds it.
      srcs: its sources and headers, to build it again at -O0, as the course does.
    """
    native.cc_binary(
        name = "workload",
        srcs = ["subject.c"],
        deps = [library, "//tools/growth:workload"],
    )
    native.cc_binary(
        name = "workload_O0",
        srcs = ["subject.c"] + srcs,
        copts = ["-O0"],
        deps = ["//part1_c/core:blocks", "//tools/growth:workload"],
    )
    native.py_binary(
        name = name,
        srcs = ["benchmark.py"],
        data = [":workload", ":workload_O0"],
        visibility = ["//:__pkg__", "//tools/growth:__pkg__"],
        deps = ["//tools/growth"],
    )

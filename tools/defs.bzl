"""Build macros that the tasks share."""

def gtest(name, deps = [], size = "medium", **kwargs):
    """A googletest target, built from NAME.cc unless `srcs` is given."""
    native.cc_test(
        name = name,
        srcs = kwargs.pop("srcs", [name + ".cc"]),
        deps = deps + ["@googletest//:gtest_main"],
        # Test bodies gain nothing from -O2 and debug tables, and compile in half the time without.
        copts = ["-O1", "-g1"] + kwargs.pop("copts", []),
        size = size,
        **kwargs
    )

def single_files(name, srcs):
    """Writes each of `srcs` to single-file/, with the core headers that it includes pasted in."""
    for src in srcs:
        native.genrule(
            name = "{}_{}".format(name, src.replace(".", "_")),
            srcs = [src, "//part1_c/core:headers"] + native.glob(["*.h"], exclude = [src]),
            outs = ["single-file/" + src],
            cmd = "$(execpath //tools:single_file) $(execpath {}) $@ {}".format(src, " ".join(srcs)),
            tools = ["//tools:single_file"],
        )
    native.filegroup(
        name = name,
        srcs = ["single-file/" + src for src in srcs],
        visibility = ["//visibility:public"],
    )

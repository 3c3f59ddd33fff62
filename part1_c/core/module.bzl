"""One module of the core."""

load("//tools:defs.bzl", "gtest")

def core_module(name, deps = [], test_tags = []):
    """A library of the files NAME*.h and NAME*.c, and a test for each NAME*_test.cc.

    Args:
      name: the module, and the prefix of its files.
      deps: the modules that it uses.
      test_tags: tags for its tests.
    """
    native.cc_library(
        name = name,
        srcs = native.glob([name + "*.c"], allow_empty = True),
        hdrs = native.glob([name + "*.h"], allow_empty = True),
        # A library that links the core exports only its own API.
        copts = ["-fvisibility=hidden"],
        linkstatic = True,
        deps = deps,
    )
    for test in native.glob([name + "*_test.cc"], allow_empty = True):
        gtest(name = test.removesuffix(".cc"), deps = [name], tags = test_tags)

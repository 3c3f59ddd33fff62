workspace(name = "heapkit")

load("//third_party:googletest.bzl", "googletest_repository")

googletest_repository(name = "googletest")

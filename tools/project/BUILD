exports_files(
    glob([
        "*.py",
        "*.cc",
    ]),
    visibility = ["//:__pkg__"],
)

exports_files([
    "MANIFEST.in",
    "README.md",
    "pyproject.toml",
    "setup.py",
])

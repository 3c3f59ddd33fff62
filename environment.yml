# The tools that ./bazelw installs on first use. The C compiler is the system's.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - bazel=7.7.1
  - openjdk=21
  - gtest>=1.18
  # The version that the lessons teach, and the oldest that the Python package supports.
  - python=3.11
  - matplotlib-base
  - numpy
  - graphviz
  - pip
  - setuptools
  - wheel
  - python-build
  - buildifier
  - ruff
  - mypy

# The linters, and the Python that runs the repository's scripts. Apart from
# environment.yml, which cannot go past LLVM 19: this clang-tidy is about four
# times as fast.
name: heddle-lint
channels:
  - conda-forge
dependencies:
  - clang=22.1.5 # For the built-in headers.
  - clang-tools=22.1.0
  - mypy=2.3.0
  - python=3.11
  - ruff=0.16.9
  - shellcheck=0.11.0

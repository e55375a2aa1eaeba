#!/bin/bash
# Runs the formatters and linters, all from the pinned environments:
#   tools/lint.sh [--fix] [--only CHECK] [FILE]...
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
HEDDLE_CACHE=$("$root/tools/cache.sh")
HEDDLE_PREFIX=${HEDDLE_PREFIX:-$("$root/tools/environment.sh" "$root/environment.yml")}
HEDDLE_LINT_PREFIX=$("$root/tools/environment.sh" "$root/tools/lint_environment.yml")
HEDDLE_PYTHON=$("$root/tools/python.sh" python/packaging) # For the bindings.
export HEDDLE_CACHE HEDDLE_PREFIX HEDDLE_LINT_PREFIX HEDDLE_PYTHON
exec "$HEDDLE_LINT_PREFIX/bin/python" -BEsu "$root/tools/lint/main.py" "$@"

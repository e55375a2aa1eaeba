#!/bin/bash
# Installs Loopy in Heddle's cache, the first time, and runs compare.py.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/../.."
here=benchmarks/loopy
prefix=${HEDDLE_PREFIX:-$(tools/environment.sh environment.yml)}
python=$(tools/environment.sh tools/lint_environment.yml)/bin/python
venv=$(tools/cache.sh)/loopy-$(sha256sum "$here/requirements.txt" "$python" | sha256sum | cut -c1-12)

if [[ ! -e $venv/.complete ]]; then
  echo "Installing Loopy in $venv. This happens once." >&2
  "$python" -m venv --clear "$venv"
  "$venv/bin/pip" install --quiet --no-deps --requirement "$here/requirements.txt"
  touch "$venv/.complete"
fi
tools/bazel build //$here:libbridge.so >&2

# PyOpenCL brings a loader of its own, which must find the same PoCL. That needs
# the environment's C++ library, whichever module asks for one first.
OCL_ICD_VENDORS=$prefix/etc/OpenCL/vendors LD_PRELOAD=$prefix/lib/libstdc++.so.6 LOOPY_NO_CACHE=1 \
  exec "$venv/bin/python" -B "$here/compare.py" "bazel-bin/$here/libbridge.so" "$@"

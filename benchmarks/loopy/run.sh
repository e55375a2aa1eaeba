#!/bin/bash
# Installs Loopy in Heddle's cache, the first time, and runs compare.py.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/../.."
here=benchmarks/loopy
prefix=${HEDDLE_PREFIX:-$(tools/environment.sh environment.yml)}
python=$(tools/python.sh benchmarks/loopy)
tools/bazel build //$here:libbridge.so >&2

# PyOpenCL brings a loader of its own, which must find the same PoCL. That needs
# the environment's C++ library, whichever module asks for one first.
OCL_ICD_VENDORS=$prefix/etc/OpenCL/vendors LD_PRELOAD=$prefix/lib/libstdc++.so.6 LOOPY_NO_CACHE=1 \
  exec "$python" -B "$here/compare.py" "bazel-bin/$here/libbridge.so" "$@"

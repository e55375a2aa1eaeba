#!/bin/bash
# For `tools/bazel run //benchmarks:compare`: installs the peers, and runs
# compare_peers.py where the user stands.
set -euo pipefail

bridge=$(realpath "$1")
heddle=$(realpath "$2")
shift 2
root=${BUILD_WORKSPACE_DIRECTORY:?run this as tools/bazel run //benchmarks:compare}
prefix=${HEDDLE_PREFIX:-$("$root/tools/environment.sh" "$root/environment.yml")}
python=$("$root/tools/python.sh" benchmarks/peers)
cache=$("$root/tools/cache.sh")

cd "$BUILD_WORKING_DIRECTORY"
# Heddle needs the environment's C++ library, whichever module asks for one first.
LD_PRELOAD=$prefix/lib/libstdc++.so.6 \
  exec "$python" -B "$root/benchmarks/peers/compare_peers.py" "$bridge" "$heddle" "$cache" "$@"

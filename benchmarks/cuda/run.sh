#!/bin/bash
# In the folder that pack.sh makes: runs the tests, and then the benchmark.
#
#   run.sh [TARGET [SIZE [FILTER]]]
set -uo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")" || exit
export LD_LIBRARY_PATH=$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
target=${1:-cuda}
status=0
bin/conformance_test bin/conformance_test.settings "--target=$target" "--filter=${3:-}" || status=1
HEDDLE_TEST_TARGET=$target bin/device_test --gtest_brief=1 || status=1
bin/gemm examples "${2:-4096}" "$target" || status=1
exit $status

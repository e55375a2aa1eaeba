#!/bin/bash
# Runs the tests under ASan and UBSan, and the runtime's under TSan. With
# --quick, only those of the runtime and the parsers, which need no LLVM.
set -uo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
case "$*" in
  "") addresses=(//...) ;;
  --quick) addresses=(//runtime/... //testing/parsers:parsers_test) ;;
  *)
    echo "usage: $0 [--quick]" >&2
    exit 2
    ;;
esac

status=0
tools/bazel test --keep_going --build_tests_only --config=asan "${addresses[@]}" || status=1
tools/bazel test --keep_going --build_tests_only --config=tsan //runtime/... || status=1
exit "$status"

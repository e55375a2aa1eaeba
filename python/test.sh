#!/bin/bash
# Builds the wheel, installs it in a new environment outside the checkout, and
# runs the tests there. With --git, pip installs from the checkout's last commit
# instead. Other arguments go to pytest.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
builder=$("$root/tools/python.sh" python/packaging)
tester=$("$root/tools/python.sh" python/tests)
prefix=${HEDDLE_PREFIX:-$("$root/tools/environment.sh" "$root/environment.yml")}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$tester" -m venv venv
# It borrows the tests' packages, so that only Heddle is installed anew.
packages='import site; print(site.getsitepackages()[0])'
"$tester" -c "$packages" >"$(venv/bin/python -c "$packages")/tests.pth"
if [[ ${1:-} == --git ]]; then
  shift
  venv/bin/pip install --quiet "git+file://$root"
else
  "$builder" -B -m pip wheel --quiet --no-deps --no-build-isolation "$root"
  venv/bin/pip install --quiet --no-index ./heddle-*.whl
fi

HEDDLE_KERNEL_CACHE=$work/kernels HEDDLE_TEST_PREFIX=$prefix PATH=$work/venv/bin:$PATH \
  python -B -m pytest -p no:cacheprovider -q -rs "$root/python/tests" "$@"

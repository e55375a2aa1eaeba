#!/bin/bash
# Prints a Python that has the packages in FOLDER/requirements.txt.
# They are installed in Heddle's cache, the first time.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/.."
requirements=$1/requirements.txt
python=$(tools/environment.sh tools/lint_environment.yml)/bin/python
venv=$(tools/cache.sh)/${1##*/}-$(sha256sum "$requirements" "$python" | sha256sum | cut -c1-12)

if [[ ! -e $venv/.complete ]]; then
  echo "Installing $requirements in $venv. This happens once." >&2
  "$python" -m venv --clear "$venv"
  "$venv/bin/pip" install --quiet --no-deps --requirement "$requirements" >&2
  touch "$venv/.complete"
fi
echo "$venv/bin/python"

#!/bin/bash
# Writes the command as a relocatable archive: tools/archive.sh FOLDER
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
exec "$("$root/tools/python.sh" python/packaging)" -B "$root/python/packaging/archive.py" "$@"

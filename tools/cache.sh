#!/bin/bash
# Prints the folder that holds the environments and everything built.
set -euo pipefail

fail() {
  echo "error: $*" >&2
  exit 1
}

platform=$(uname -sm)
[[ $platform == 'Linux x86_64' ]] ||
  fail "Heddle's pinned environment is for Linux on x86-64, and this is $platform." \
    "Use a container or a virtual machine (on Windows, WSL 2)."

# Paths in the environment end up in linker flags, which are split at spaces
# and commas and searched for $.
unusable='[][:space:],:$"'\''\\*?[]'
cache=${HEDDLE_CACHE:-${XDG_CACHE_HOME:-${HOME:?}/.cache}/heddle}
[[ $cache == /* ]] || cache=$PWD/$cache
if [[ $cache =~ $unusable ]]; then
  [[ -z ${HEDDLE_CACHE:-} ]] ||
    fail "the compilers cannot work under '$cache':" \
      "set HEDDLE_CACHE to a path with no spaces, quotes, commas or colons."
  cache=/var/tmp/heddle-$UID
  (umask 077 && mkdir -p "$cache")
  [[ -O $cache && ! -L $cache ]] || fail "$cache is not yours: set HEDDLE_CACHE to a folder that is."
fi
if ! mkdir -p "$cache" || [[ ! -w $cache ]]; then
  fail "cannot write to $cache: set HEDDLE_CACHE to a folder with 6 GB free."
fi
echo "$cache"

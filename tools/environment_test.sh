#!/bin/bash
# Tests the set-up scripts against mock installers and a mock curl. The real
# ones are never on PATH, so nothing here reaches the network.
set -euo pipefail

tools=$PWD/tools
count=0

# Starts a case with an empty cache, and only the basic commands on its PATH.
begin() {
  echo "$1"
  work=$TEST_TMPDIR/case$((++count))
  file="$work/my checkout/environment.yml"
  mkdir -p "$work/bin" "$(dirname "$file")"
  printf '%s\n' 'channels:' '  - conda-forge' 'dependencies:' '  # Tools.' \
    '  - bazel=7' '  - isl=0.27=imath32* # Why.' >"$file"
  for name in chmod cut dirname flock mkdir mv rm sed sha256sum sleep touch uname; do
    ln -s "$(command -v "$name")" "$work/bin/$name"
  done
}

mock() {
  rm -f "$work/bin/$1"
  printf '#!/bin/bash\n%s\n' "$2" >"$work/bin/$1"
  chmod +x "$work/bin/$1"
}

# Logs its arguments, and makes the prefix.
mock_installer() { mock "$1" "echo \"\$*\" >>'$work/calls'; ${2:-}; mkdir \"\$4\""; }

set_up() {
  PATH=$work/bin HEDDLE_CACHE=${cache:-$work/cache} "$tools/environment.sh" "$file"
}

expect() {
  if ! "$@"; then
    echo "FAILED: $*" >&2
    exit 1
  fi
}

expect_failure() {
  local status=0
  set_up 2>"$work/stderr" || status=$?
  expect test "$status" = 1
  expect grep -q "$1" "$work/stderr"
}

for installer in micromamba mamba conda; do
  begin "$installer installs from conda-forge alone, once"
  mock_installer "$installer" 'echo chatter'
  prefix=$(set_up)
  expect test "$(set_up)" = "$prefix"
  expect test "$(<"$work/calls")" = \
    "create --yes --prefix $prefix --override-channels --channel conda-forge bazel=7 isl=0.27=imath32*"
done

begin "two set-ups at once install once"
mock_installer micromamba 'sleep 0.3'
set_up &
set_up
wait $!
expect test "$(wc -l <"$work/calls")" = 1

begin "a failed set-up is started anew"
mock micromamba "mkdir -p \"\$4/half\"; exit 1"
expect_failure 'could not install'
mock_installer micromamba true
prefix=$(set_up)
expect test -e "$prefix/.complete" -a ! -e "$prefix/half"

begin "with no installer and no way to fetch one, it says what to install"
expect_failure 'install micromamba, mamba or conda'

begin "a failed download says what to install"
mock curl 'exit 6'
expect_failure 'install micromamba, mamba or conda'

begin "a download is run only if its checksum is right"
mock_installer payload true
mock curl "echo \"\$(<'$work/bin/payload')\" >\"\${*: -2:1}\""
expect_failure 'wrong checksum'
expect test ! -e "$work/calls"
mock sha256sum "echo '$(sed -n 's/^readonly micromamba_sha256=//p' "$tools/environment.sh")  -'"
expect test -e "$(set_up)/.complete"

begin "another platform is refused"
mock uname 'echo Darwin arm64'
expect_failure 'Darwin arm64'

begin "a cache that the compilers cannot use is refused"
cache="$work/my cache" expect_failure HEDDLE_CACHE

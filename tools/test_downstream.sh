#!/bin/bash
# Tests examples/downstream and examples/c_backend as the separate workspaces
# that they are, in a copy.
#
# There Heddle's files have other paths, so nothing that this checkout has built
# comes from the cache. To save building the compiler twice, the rule is given
# this checkout's, and the targets that link it are only analysed. `//...` here
# runs those too. With --all, everything is built from source, as for a user.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
bazel=$root/tools/bazel
folder=$("$root/tools/cache.sh")/downstream/$(sha256sum <<<"$root" | cut -c1-12)

# The same layout, so that "../.." is Heddle, and a repository to clone.
rm -rf "$folder"
mkdir -p "$folder"
cd "$root"
git ls-files -z --cached --others --exclude-standard |
  tar --create --null --ignore-failed-read --files-from=- | tar --extract --directory="$folder"
snapshot=(git -C "$folder" -c user.name=test -c user.email=test@localhost)
"${snapshot[@]}" init --quiet
"${snapshot[@]}" add --all
"${snapshot[@]}" commit --quiet --no-verify --no-gpg-sign --message=Snapshot

example=$folder/examples/downstream
flags=()
if [[ ${1:-} != --all ]]; then
  "$bazel" build //tools:heddle
  mkdir "$example/prebuilt"
  cp bazel-bin/tools/heddle "$example/prebuilt"
  echo 'exports_files(["heddle"])' >"$example/prebuilt/BUILD.bazel"
  flags=(--@heddle//tools:compiler=//prebuilt:heddle
    --build_tag_filters=-links_compiler --test_tag_filters=-links_compiler)
fi
cd "$example"
trap '"$bazel" shutdown' EXIT

# Analyses everything, and builds the parts of the compiler that scripts make,
# which other paths are likeliest to break.
check() {
  "$1" build --nobuild //...
  "$1" build @heddle//backends:c_texts @heddle//backends/cpu:core_objects
}

echo "Through local_repository"
check "$bazel"
"$bazel" test --keep_going --test_output=errors "${flags[@]}" //...

# The paths are the same again, so little is built anew.
echo "Through git_repository"
sed -i -e 's|^local_repository($|load("@bazel_tools//tools/build_defs/repo:git.bzl", "git_repository")\ngit_repository(|' \
  -e "s|path = \"../..\"|remote = \"file://$folder\", commit = \"$("${snapshot[@]}" rev-parse HEAD)\"|" WORKSPACE
grep -q 'commit = ' WORKSPACE
check "$bazel"
"$bazel" test --test_output=errors --test_summary=terse "${flags[@]}" //...

echo "Through Bzlmod"
check "$root/tools/with_stub_modules.sh"
if ((${#flags[@]} > 0)); then
  "$root/tools/with_stub_modules.sh" run "${flags[0]}" //:call_library
fi
"$bazel" shutdown

echo "A backend from its own workspace"
cd "$folder/examples/c_backend"
if ((${#flags[@]} > 0)); then
  "$bazel" build --nobuild //...
  "$bazel" build --output_groups=compilation_outputs //:c_backend
else
  "$bazel" test --keep_going --test_output=errors //...
fi

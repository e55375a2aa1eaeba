#!/bin/bash
# Runs libFuzzer on one parser, under ASan and UBSan:
#   testing/parsers/fuzz.sh source|ir_text|ir_binary|layout|npy [SECONDS [FLAG]...]
# It saves a finding among that parser's inputs, where parsers_test replays it.
set -euo pipefail

cd "$(dirname "${BASH_SOURCE[0]}")/../.."
name=${1:?name a parser}
inputs=testing/parsers/inputs/$name
tools/bazel build --config=fuzz "//testing/parsers:$name"
work=$(tools/cache.sh)/fuzz
mkdir -p "$work/corpus/$name"
cp -f "bazel-bin/testing/parsers/$name" "$work"
if [[ $name == source ]]; then
  cp examples/*.hd testing/cases/*.hd "$work/corpus/$name"
fi
exec "$work/$name" -max_total_time="${2:-600}" -max_len=8192 -timeout=60 -rss_limit_mb=4096 \
  -artifact_prefix="$inputs/" "${@:3}" "$work/corpus/$name" "$inputs"

#!/bin/bash
# Packs the CUDA backend's tests and its benchmark into a new folder, for a
# machine that has a GPU, NVRTC and cuBLAS, and needs nothing else.
set -euo pipefail

if (($# != 1)) || [[ -e $1 ]]; then
  echo "usage: benchmarks/cuda/pack.sh NEW_FOLDER" >&2
  exit 2
fi
folder=$(realpath -m "$1")
cd "$(dirname "${BASH_SOURCE[0]}")/../.."
prefix=${HEDDLE_PREFIX:-$(tools/environment.sh environment.yml)}
programs=(backends/cuda:conformance_test backends/cuda:device_test benchmarks/cuda:gemm)
tools/bazel build "${programs[@]/#///}"

mkdir -p "$folder"/{bin,lib,examples}
for program in "${programs[@]/://}"; do
  "$prefix/bin/llvm-strip" -o "$folder/bin/${program##*/}" "bazel-bin/$program"
  ldd "bazel-bin/$program" | while read -r name _ path _; do
    if [[ $path == "$prefix"/* && ! -e $folder/lib/$name ]]; then
      "$prefix/bin/llvm-strip" -o "$folder/lib/$name" "$path"
    fi
  done
done
install -m 644 bazel-bin/backends/cuda/conformance_test.settings "$folder/bin/"
cp examples/gemm_*.hd "$folder/examples/"
cp benchmarks/cuda/run.sh "$folder/"
echo "Packed $(du -sm "$folder" | cut -f1) MiB. On the other machine, run run.sh in $folder."

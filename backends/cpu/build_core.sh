#!/bin/bash
# Builds runtime/core as the one object that goes into every kernel's library.
# It takes none of the flags that Heddle is built with, as a sanitizer's: it has
# to link with any compiler, and with no library but glibc 2.28 or later.
#
#   build_core.sh CLANG ARCHITECTURE OUTPUT DLPACK_H SOURCE...
set -euo pipefail

clang=$(readlink -f "$1")
triple=$2-conda-linux-gnu
output=$3
dlpack=$4
shift 4

include=$(mktemp -d)
trap 'rm -r "$include"' EXIT
mkdir -p "$include/dlpack" "$include/heddle/runtime/core"
cp "$dlpack" "$include/dlpack"
sources=()
for file; do
  case $file in
    *.c) sources+=("$file") ;;
    *) cp "$file" "$include/heddle/runtime/core" ;;
  esac
done

flags=(-std=gnu11 -D_GNU_SOURCE -O2 -fPIC -fstack-clash-protection -fno-ident)
# Otherwise these are calls into the compiler's support library.
[[ $triple != aarch64-* ]] || flags+=(-mno-outline-atomics)
"$clang" --target="$triple" --sysroot="${clang%/bin/*}/$triple/sysroot" "${flags[@]}" \
  -I"$include" -fuse-ld=lld -nostdlib -r "${sources[@]}" -o "$output"

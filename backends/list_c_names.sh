#!/bin/bash
# Prints the names that the C library has taken, one to a line: what it exports,
# what its usual headers declare or define, and those headers' own names.
#
#   list_c_names.sh CLANG
set -euo pipefail

clang=$(readlink -f "$1")
triple=x86_64-conda-linux-gnu
sysroot=${clang%/bin/*}/$triple/sysroot

read_headers() {
  printf '#include <%s.h>\n' assert complex ctype dlfcn errno fcntl fenv float inttypes iso646 \
    limits locale math pthread setjmp signal stdalign stdarg stdatomic stdbool stddef stdint \
    stdio stdlib stdnoreturn string sys/mman sys/stat sys/time threads time uchar unistd wchar \
    wctype | "$clang" --target=$triple --sysroot="$sysroot" -D_GNU_SOURCE "$@" -x c -
}

{
  "${clang%/*}/llvm-nm" --dynamic --defined-only "$sysroot"/lib64/lib{c,dl,m,pthread,rt}.so.? |
    sed -n 's/.* \(.*\)@@.*/\1/p'
  read_headers -fsyntax-only -Xclang -ast-list
  read_headers -E -dM | sed 's/^#define \([A-Za-z0-9_]*\).*/\1/'
  read_headers -M | tr ' ' '\n' | sed -n 's|.*/include/\([^/]*\)\.h$|\1|p'
} | LC_ALL=C grep -x '[A-Za-z][A-Za-z0-9_]*' | LC_ALL=C sort -u

#!/bin/sh
# What a named region costs, against two bare reads of the processor's counter. Fails on a missed target.
# Run from the top of the repository on an idle machine, with the libraries built in $BUILD.
set -eu

build=$(cd "${BUILD:-build}" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

compile() {
    ${CC:-cc} -std=c11 -D_GNU_SOURCE -O2 -pthread -Isrc/regions tests/bench/regions.c "$@"
}
compile -o "$scratch/static" "$build/libcprof.a"
compile -o "$scratch/shared" -L"$build" -Wl,-rpath,"$build" -lcprof
mkdir "$scratch/records"

status=0
"$scratch/static" static || status=1
"$scratch/shared" shared || status=1
CPROF_REGIONS_DIR=$scratch/records "$scratch/shared" "shared, to file" || status=1
exit $status

#!/bin/sh
# `make bench`: runs the named benchmarks, or all, and fails if any missed a target.
set -eu

sh src/package/deps.sh hyperfine:hyperfine /usr/bin/time:time sqlite3:sqlite3 python3:python3 xz:xz-utils \
    lz4:lz4 jq:jq
BUILD=$(realpath "${BUILD:-build}")
CPROF=$BUILD/cprof
export BUILD CPROF
[ $# -gt 0 ] || set -- overhead reading engine deterministic heap data regions suite

status=0
for name; do
    printf '\n== %s\n' "$name"
    "tests/bench/$name.sh" || status=1
done
exit $status

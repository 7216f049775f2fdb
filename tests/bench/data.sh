#!/bin/sh
# `cache --by data` against DHAT, which also follows each access to a heap block but simulates no cache: at least
# twice as fast, as a geometric mean over the programs. Memory must follow the live blocks.
set -eu
. tests/bench/common.sh

product=1 count=0
for name in ${WORKLOADS:-$tuned $untuned}; do
    command=$(workload "$name")
    dhat=$(seconds "${RUNS:-2}" "valgrind --tool=dhat --dhat-out-file=dhat.out $command </dev/null")
    data=$(seconds "${RUNS:-2}" "./cprof cache --by data -q -- $command </dev/null")
    awk "BEGIN { printf \"$name: DHAT %.2f s, cprof %.2f s (%.2f times as fast)\n\", $dhat, $data, $dhat / $data }"
    product="$product * $dhat / $data" count=$((count + 1))
done
mean="($product) ^ (1 / $count)"
judge "$mean >= 2" 'geometric mean: %.2f times as fast as DHAT (at least 2)' "$mean"

# extra_megabytes ALLOCATIONS LIVE: the memory that --by data adds.
extra_megabytes() {
    echo "$(megabytes ./cprof cache --by data ./allocations "$@") - $(megabytes ./cprof cache --engine fast ./allocations "$@")"
}

cc -O2 -gdwarf-4 -o allocations allocations.c
passing=$(extra_megabytes 10000000 1000)
judge "$passing <= 10" 'ten million allocations, a thousand live: %+.1f MB (at most 10)' "$passing"
live=$(extra_megabytes 2000000 1000000)
judge "$live <= 128" 'a million live blocks: %+.1f MB (at most 128)' "$live"
exit $status

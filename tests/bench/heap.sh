#!/bin/sh
# `call --heap` against DHAT: at least 3.5 times as fast, as a geometric mean over four programs. heaptrack runs
# natively and counts nothing else, so it is timed beside them without a target. Memory must follow the live blocks.
set -eu
sh src/package/deps.sh heaptrack:heaptrack
. tests/bench/common.sh

workloads=$root/tests/bench/workloads
c++ -O2 -gdwarf-4 -o containers "$workloads/containers.cpp"
cc -O2 -gdwarf-4 -o allocations "$workloads/allocations.c"
g++ -E -o unit.ii "$workloads/unit.cpp"

product=1 count=0
measure() {
    name=$1
    shift
    dhat=$(seconds "${RUNS:-2}" "valgrind --tool=dhat --dhat-out-file=dhat.out $* </dev/null")
    heap=$(seconds "${RUNS:-2}" "./cprof call --heap -q -- $* </dev/null")
    native=$(seconds "${RUNS:-2}" "heaptrack -o track $* </dev/null && heaptrack_print track.*")
    awk "BEGIN { printf \"$name: DHAT %.2f s, cprof %.2f s (%.2f times as fast), heaptrack %.2f s\n\", \
        $dhat, $heap, $dhat / $heap, $native }"
    product="$product * $dhat / $heap" count=$((count + 1))
}

measure containers ./containers
measure sqlite3 "sqlite3 :memory: '.read $workloads/rows.sql'"
measure python "/usr/bin/python3 $workloads/records.py"
measure cc1plus "$(g++ -print-prog-name=cc1plus) -quiet -O1 unit.ii"
mean="($product) ^ (1 / $count)"
judge "$mean >= 3.5" 'geometric mean: %.2f times as fast as DHAT (at least 3.5)' "$mean"

# These do nothing but allocate, which would flatter the mean.
measure 'ten million allocations' ./allocations 10000000 1000
measure 'a million live blocks' ./allocations 2000000 1000000

# extra_megabytes ALLOCATIONS LIVE: the memory that --heap adds.
extra_megabytes() {
    echo "$(megabytes ./cprof call --heap ./allocations "$@") - $(megabytes ./cprof call --engine fast ./allocations "$@")"
}

passing=$(extra_megabytes 10000000 1000)
judge "$passing <= 5" 'ten million allocations, a thousand live: %+.1f MB (at most 5)' "$passing"
live=$(extra_megabytes 2000000 1000000)
judge "$live <= 64" 'a million live blocks: %+.1f MB (at most 64)' "$live"
exit $status

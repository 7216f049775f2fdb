#!/bin/sh
# A suite of 30 short benchmarks is at least 4 times as fast as a loop of Callgrind and callgrind_annotate, on two
# processors. From 30 benchmarks to 300, time is linear and memory flat.
set -eu
. tests/bench/common.sh

${CC:-cc} -O2 -gdwarf-4 -DCPROF_DISABLE -I"$root/src/regions" "$root/fixtures/suite/bench.c" -o bench
for count in 30 300; do
    for number in $(seq $count); do
        printf '[draw %d]\ncommand = ./bench draw %d\nlimit = Ir=+2%%\n' "$number" $((1000000 + number))
    done >$count.ini
    ./cprof suite $count.ini --save $count >/dev/null
done
cat >loop.sh <<'SCRIPT'
for number in $(seq 30); do
    valgrind -q --tool=callgrind --callgrind-out-file=out ./bench draw $((1000000 + number))
    callgrind_annotate out
done
SCRIPT

two="taskset -c $(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0))[:2], sep=",")')"
stock=$(seconds 2 "$two sh -e loop.sh")
few=$(seconds 3 "$two ./cprof suite 30.ini --baseline 30")
judge "$stock >= 4 * $few" "30 benchmarks: stock %.2f s, cprof %.2f s, %.1fx (at least 4)" "$stock" "$few" "$stock / $few"

many=$(seconds 1 "$two ./cprof suite 300.ini --baseline 300")
judge "$many <= 12 * $few" "300 benchmarks: %.2f s, %.1f times the time of 30 (at most 12)" "$many" "$many / $few"

# The peak of a run would be Valgrind's, so cprof's own is taken from the report, which is where it could grow.
small=$(megabytes ./cprof diff 30 30 --format json)
large=$(megabytes ./cprof diff 300 300 --format json)
judge "$large <= $small + 2" "the report's memory: %.1f MB for 30, %.1f MB for 300 (at most 2 more)" "$small" "$large"
exit $status

#!/bin/sh
# What --deterministic costs over --hermetic under the same engine: at most 10% for each program, threads included.
set -eu
. tests/bench/common.sh

workloads=$root/tests/bench/workloads
programs=$root/tests/engine/programs
c++ -O2 -o containers "$workloads/containers.cpp"
c++ -O2 -fopenmp -o pool "$programs/repeatable.cpp"
cc -O2 -pthread -o handover "$workloads/handover.c"

measure() {
    name=$1
    shift
    for command in call cache; do
        hermetic=$(seconds "${RUNS:-5}" "./cprof $command -q --engine fast --hermetic -- $* </dev/null")
        deterministic=$(seconds "${RUNS:-5}" "./cprof $command -q --deterministic -- $* </dev/null")
        judge "$deterministic <= 1.1 * $hermetic" \
            "$command $name: hermetic %.2f s, deterministic %.2f s, %+.1f%% (at most 10)" \
            "$hermetic" "$deterministic" "100 * ($deterministic / $hermetic - 1)"
    done
}

measure containers ./containers
measure sqlite3 "sqlite3 :memory: '.read $workloads/rows.sql'"
measure python "/usr/bin/python3 $workloads/records.py"
measure 'system calls' dd if=/dev/zero bs=64 count=200000
measure 'thread pool and OpenMP' ./pool 1500
measure 'threads that hand over' ./handover
exit $status

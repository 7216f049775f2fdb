#!/bin/sh
# The fast engine against Valgrind and its annotate script, whole command against whole command. Fails on a
# missed target. Run from the top of the repository on an idle machine with two cores or more.
#
# Usage: [CPROF=build/cprof] [RUNS=2] tests/bench/engine.sh [WORKLOAD...]
set -eu

cprof=$(realpath "${CPROF:-build/cprof}")
workloads=$PWD/tests/bench/workloads
caches='--I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64'
one_core=$(taskset -cp $$ | sed 's/.*[ ,-]//')
[ $# -gt 0 ] || set -- true containers matrix gzip sqlite python compiler

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$workloads"/* .
ln -s "$cprof" cprof

# Prepares a workload, and prints its command.
prepare() {
    case $1 in
    true) echo /bin/true ;;
    containers) c++ -O2 -gdwarf-4 -o containers containers.cpp && echo ./containers ;;
    matrix) cc -O2 -gdwarf-4 -o matrix matrix.c && echo ./matrix ;;
    gzip) awk -v lines=90000 -f text.awk >text && echo gzip -c text ;;
    sqlite) echo sqlite3 -init rows.sql :memory: .quit ;;
    # The interpreter itself, since python3 may be a wrapper script.
    python) echo "$(python3 -c 'import sys; print(sys.executable)')" records.py ;;
    compiler) g++ -E -o unit.ii unit.cpp && echo "$(g++ -print-prog-name=cc1plus)" -quiet -O1 unit.ii ;;
    *) echo "engine.sh: there is no workload named $1" >&2 && return 1 ;;
    esac
}

# Prints a shell command's best time in seconds, and the peak memory of its largest process in kB.
measure() {
    rm -f peaks
    hyperfine -N --style none --runs "${RUNS:-2}" --export-csv times \
        "time -a -o peaks -f %M sh -c '$1'" 2>errors || { cat errors >&2 && return 1; }
    printf ' %s %s' "$(awk -F , 'END { print $(NF - 1) }' times)" "$(sort -n peaks | tail -n 1)"
}

for name; do
    program=$(prepare "$name")
    cachegrind="valgrind --tool=cachegrind --cache-sim=yes $caches --cachegrind-out-file=out"
    printf %s "$name"
    measure "$cachegrind $program && cg_annotate out"
    measure "./cprof cache --engine fast -- $program"
    measure "taskset -c $one_core ./cprof cache --engine fast -- $program"
    measure "valgrind --tool=callgrind --callgrind-out-file=out $program && callgrind_annotate out"
    measure "./cprof call --engine fast -- $program"
    echo
done >results

awk '
function miss(text) { misses = misses "Missed: " text "\n" }
BEGIN {
    printf "%-10s  %16s  %22s  %15s  %16s  %22s\n", "", "Cachegrind", "cprof cache", "on one core", "Callgrind", "cprof call"
}
{
    cache = $2 / $4; pinned = $2 / $6; call = $8 / $10
    printf "%-10s  %6.2f s %4d MB  %6.2f s %4d MB %4.1fx  %7.2f s %4.1fx  %6.2f s %4d MB  %6.2f s %4d MB %4.1fx\n",
        $1, $2, $3 / 1024, $4, $5 / 1024, cache, $6, pinned, $8, $9 / 1024, $10, $11 / 1024, call
    if (cache < 1 || call < 1)
        miss($1 " is slower than under the stock tool")
    if ($5 > $3 + 64 * 1024 || $11 > $9 + 64 * 1024)
        miss($1 " needs over 64 MB more than under the stock tool")
    # An empty program is there for the two rules above. It is no real program.
    if ($1 != "true") {
        count++; cache_logs += log(cache); pinned_logs += log(pinned); call_logs += log(call)
    }
}
END {
    if (count > 0) {
        cache = exp(cache_logs / count); pinned = exp(pinned_logs / count); call = exp(call_logs / count)
        printf "Geometric means of %d: cache %.2fx (target 2), on one core %.2fx (1), call %.2fx (4)\n",
            count, cache, pinned, call
        if (cache < 2) miss("cache is not twice as fast as Cachegrind")
        if (pinned <= 1) miss("cache on one core is not faster than Cachegrind")
        if (call < 4) miss("call is not four times as fast as Callgrind")
    }
    printf "%s", misses
    exit misses != ""
}' results

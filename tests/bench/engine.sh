#!/bin/sh
# The fast engine against Valgrind and its annotate script, whole command against whole command. It needs an
# idle machine with two cores or more.
#
# Usage: [RUNS=2] [JOB='call --stacks'] [CURRENT=FOLDER] tests/bench/engine.sh [WORKLOAD...]
# CURRENT holds Valgrind 3.27 or later. Without it, micromamba installs one in the build folder.
set -eu
. tests/bench/common.sh

one_core=$(taskset -cp $$ | sed 's/.*[ ,-]//')
current=${CURRENT:-$(dirname "$cprof")/valgrind}
[ -d "$current" ] || micromamba create -q -y -p "$current" -c conda-forge 'valgrind>=3.27'
callgrind='valgrind --tool=callgrind --callgrind-out-file=out'

# On the stacks of a large program the script takes many minutes, so there the stock tool is timed without it.
# shellcheck disable=SC2016
printf '#!/bin/sh\n[ "$(wc -c <"$1")" -gt 50000000 ] || callgrind_annotate "$1"\n' >annotate_if_small
chmod +x annotate_if_small

# measure RUNS COMMAND: its best time, and the peak memory of its largest process in MB.
measure() {
    rm -f peaks
    echo "$(seconds "$1" "/usr/bin/time -a -o peaks -f %M sh -c '$2'") $(($(sort -n peaks | tail -n 1) / 1024))"
}

# compare JOB TARGET STOCK ANNOTATE: one line of results for the current workload. A slow run is not repeated.
compare() {
    [ "${JOB:-$1}" = "$1" ] || return 0
    stock=$(measure 1 "$3 $program && $4 out")
    if [ "${stock%%.*}" -lt 3 ]; then stock=$(measure "$runs" "$3 $program && $4 out"); fi
    echo "$set $name $2 $stock $(measure "$runs" "./cprof $1 -- $program")" \
        "$(measure 1 "taskset -c $one_core ./cprof $1 -- $program") $1"
}

for name in ${*:-true $tuned $untuned}; do
    program=$(workload "$name")
    set=tuned runs=${RUNS:-2}
    case " $untuned " in *" $name "*) set=untuned ;; esac
    if [ "$name" = true ]; then
        set=empty runs=20
        compare 'call --engine fast' 2 "$callgrind" callgrind_annotate
        continue
    fi
    compare 'call --inclusive' 4 "$callgrind" 'callgrind_annotate --inclusive=yes'
    compare 'call --stacks' 7 "$callgrind --separate-callers=256 --compress-mangled=yes" ./annotate_if_small
    compare 'cache --inclusive' 5 "$callgrind --cache-sim=yes $caches" 'callgrind_annotate --inclusive=yes'
    compare 'cache --engine fast' 2.5 \
        "valgrind --tool=cachegrind --cache-sim=yes $caches --cachegrind-out-file=out" cg_annotate
    compare 'call --engine fast' 2.7 \
        "$current/bin/valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=out" \
        "python3 $current/bin/cg_annotate"
done >results

awk '
function miss(text) { misses = misses "MISSED: " text "\n" }
BEGIN { printf "%-10s  %-19s  %16s  %22s  %8s\n", "", "", "stock tool", "cprof", "one core" }
{
    job = $10
    for (i = 11; i <= NF; i++) job = job " " $i
    printf "%-10s  %-19s  %6.2f s %4d MB  %6.2f s %4d MB %4.1fx  %7.1fx\n", $2, job, $4, $5, $6, $7, $4 / $6, $4 / $8
    if ($6 > $4 || $8 > $4) miss(job " of " $2 " is slower than the stock tool")
    if ($7 > $5 + 64 && job !~ /stacks/) miss(job " of " $2 " needs over 64 MB more than the stock tool")
    key = job " (" $1 ")"
    if (!count[key]++) keys[key_count++] = key
    logs[key] += log($4 / $6)
    target[key] = $3
}
END {
    for (i = 0; i < key_count; i++) {
        key = keys[i]
        mean = exp(logs[key] / count[key])
        printf "%-30s  geometric mean of %d: %5.2fx (at least %s)\n", key, count[key], mean, target[key]
        if (mean < target[key]) miss(key)
    }
    printf "%s", misses
    exit misses != ""
}' results || status=1

for name in python compiler; do
    [ $# -eq 0 ] || break
    program=$(workload "$name")
    plain=$(seconds 3 "./cprof call --engine fast -- $program")
    inlined=$(seconds 3 "./cprof call --inlined -- $program")
    judge "$inlined <= 1.1 * $plain" "--inlined adds %+.1f%% to a run of $name (at most 10)" "100 * ($inlined / $plain - 1)"
done
exit $status

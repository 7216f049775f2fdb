#!/bin/sh
# The page for a large profile must take under a tenth of the time that callgrind_annotate takes for its table.
# $PROFILE is the file, $CPROF the program, and $ANNOTATE_SECONDS what callgrind_annotate took on that file.
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for _ in 1 2 3; do
    start=$(date +%s%N)
    "$CPROF" report "$PROFILE" --format html -o "$scratch/page.html"
    echo $(($(date +%s%N) - start)) >>"$scratch/times"
done

sort -n "$scratch/times" | awk -v annotate="$ANNOTATE_SECONDS" -v bytes="$(wc -c <"$scratch/page.html")" 'NR == 2 {
    seconds = $1 / 1e9
    met = seconds < annotate / 10
    printf "html page: %.2f s (median of 3) for %.1f MB, %.1f%% of the %.1f s of callgrind_annotate; target under 10%%: %s\n",
        seconds, bytes / 1e6, 100 * seconds / annotate, annotate, met ? "met" : "MISSED"
    exit !met
}'

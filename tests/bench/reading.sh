#!/bin/sh
# Saved profiles against the stock scripts: every view and format of a profile of about 70 MB, ten times that
# size, 1,000 files, and a diff.
set -eu
. tests/bench/common.sh

compiler="$(g++ -print-prog-name=cc1plus) -quiet -fpreprocessed unit.ii -o /dev/null"
printf '#include <map>\n#include <string>\nint f(std::map<std::string, int> &m) { return m["a"]++; }\n' | g++ -E -x c++ - >unit.ii
record() {
    # shellcheck disable=SC2086
    valgrind -q --cache-sim=yes $caches "$@" 2>/dev/null
}
# shellcheck disable=SC2086
{
    record --tool=callgrind --dump-instr=yes --separate-callers=3 --callgrind-out-file=large $compiler -O1
    record --tool=callgrind --callgrind-out-file=small /bin/true
}

/usr/bin/time -o stock -f '%e %M' callgrind_annotate large >/dev/null
read -r stock stock_kb <stock
echo "callgrind_annotate on $(($(wc -c <large) / 1000000)) MB: $stock s, $((stock_kb / 1024)) MB"

# view TARGET OPTION...: the profile has only three callers and no stubs, so some views are incomplete.
view() {
    target=$1
    shift
    own=$(seconds 3 "./cprof report large $* || [ \$? = 4 ]")
    judge "$stock / $own >= $target" "%-36s %6.3f s %4.0f MB %5.0fx%s" "\"${*:-(the table)}\"" "$own" \
        "$(megabytes ./cprof report large "$@" 2>/dev/null)" "$stock / $own" "$target ? \" (at least $target)\" : \"\""
}
view 100
memory=$(megabytes ./cprof report large)
judge "$memory < $stock_kb / 4096" 'its memory is %.1f%% of the stock script (under 25)' "100 * $memory * 1024 / $stock_kb"
for by in function file object line instruction process; do view 30 --by $by; done
view 30 --inclusive
view 30 --tree
view 30 --tree --callers malloc
view 30 --inlined
view 30 --fold allocator=malloc --inclusive
view 30 --callers malloc
view 30 --callees main
view 30 --source malloc
view 30 --focus tree --sort cycles
for opcode in div call; do view 30 --opcode $opcode; done
for format in json csv markdown folded dot bencher; do view 30 --format $format; done
for format in json csv table markdown; do view 10 --by instruction -n 0 --format $format; done
view 10 --opcode mov -n 0 --format json
view 10 --save saved
(cd "$root" && PROFILE=$scratch/large ANNOTATE_SECONDS=$stock CPROF=$cprof tests/bench/page.sh) || status=1

once=$(seconds 3 './cprof report large')
for _ in 1 2 3 4 5 6 7 8 9 10; do cat large; done >huge
tenfold=$(seconds 3 './cprof report huge')
huge_memory=$(megabytes ./cprof report huge)
judge "$tenfold <= 12 * $once && $huge_memory <= 1.2 * $memory" 'ten times the size: %.2f s, %.1f times the time, %.0f MB' \
    "$tenfold" "$tenfold / $once" "$huge_memory"

mkdir files
for n in $(seq 1000 1999); do cp small "files/$n"; done
hundred=$(seconds 3 './cprof report files/10??')
thousand=$(seconds 3 './cprof report files/*')
judge "$thousand <= 12 * $hundred" '1,000 files: %.2f s, %.1f times the time of 100' "$thousand" "$thousand / $hundred"

stock=$(seconds 5 'callgrind_annotate small')
own=$(seconds 20 './cprof report small')
judge "$stock / $own >= 2" 'the profile of /bin/true: callgrind_annotate %.0f ms, cprof %.1f ms, %.0fx' "$stock * 1000" "$own * 1000" "$stock / $own"

# Debian's programs have no line numbers, which makes their profiles small. These have a million lines.
for seed in 1 2; do
    awk -v seed=$seed -f "$root/tests/bench/workloads/profile.awk" >cache$seed
done
stock=$(seconds 1 'cg_diff cache1 cache2 >difference && cg_annotate --auto=no difference')
own=$(seconds 3 './cprof diff cache1 cache2')
judge "$stock / $own >= 30" "diff of two $(($(wc -c <cache1) / 1000000)) MB profiles: cg_diff and cg_annotate %.2f s, cprof %.3f s, %.0fx (at least 30)" \
    "$stock" "$own" "$stock / $own"
exit $status

# Kills saves of a suite at seeded moments, as many times as the argument says. The folder must become one of
# the two suites and nothing else, though the user's own copy of a profile stays.
set -eu
mkdir kills
cd kills
for cost in 1 2; do
    mkdir "made$cost"
    for i in $(seq 40); do
        file=b$i-00000000000$cost.prof
        printf 'events: Ir\nfn=f\n1 %s\n' "$i$cost" >"made$cost/$file"
        printf '{"name": "b%s", "selection": "selected", "options": [], "file": "%s"}\n' "$i" "$file"
    done | paste -sd, | sed 's/.*/{"schema": 1, "benchmarks": [&]}/' >"made$cost/cprof-suite.json"
    cprof report "made$cost" --save "suite$cost" >/dev/null
    cp made1/b1-*.prof "suite$cost"
done
cp -r suite1 saved
start=$(date +%s%N)
cprof report suite2 --save saved >/dev/null
took=$(($(date +%s%N) - start))
for seed in $(seq "$1"); do
    diff -r saved suite1 >/dev/null && next=suite2 || next=suite1
    timeout -s KILL "$(awk "BEGIN { srand($seed); print 0.001 + rand() * $took / 1e9 }")" \
        cprof report "$next" --save saved >/dev/null || :
    timeout 60 sh -c 'until diff -r saved suite1 || diff -r saved suite2; do sleep 0.02; done' >/dev/null 2>&1
done

# A kill that takes the guard too leaves the journal, and the next save clears up.
cp made2/b2-*.prof saved
printf '%s\n' b2-000000000002.prof ../made1/b1-000000000001.prof >saved/.cprof-journal
cprof report suite1 --save saved >/dev/null
diff -r saved suite1
test -e made1/b1-000000000001.prof

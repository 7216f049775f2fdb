# Kills saves at seeded moments. The old file must stay whole, and no temporary file may remain.
set -eu
mkdir kills
cd kills
seq 40000 | awk 'BEGIN { print "events: A" } { print "fn=f" $1 "\n1 " $1 }' >in
cprof report in --save whole
cp whole saved
for seed in $(seq 30); do
    timeout -s KILL "$(awk "BEGIN { srand($seed); print 0.005 + rand() / 10 }")" cprof report in --save saved >/dev/null || :
    cmp saved whole
done
timeout 60 sh -c 'until [ $(ls -A | wc -l) = 3 ]; do sleep 0.05; done'

#!/bin/sh
# What cprof adds to Valgrind and its annotate script, run with the same options: at most 10 ms on /bin/true, and
# at most 1% on a run of five seconds or more.
set -eu
. tests/bench/common.sh

valgrind=$(command -v valgrind.bin || command -v valgrind)

# Two long runs differ by more than 1% by chance. So for the long run, a stand-in for Valgrind hands over the
# real run's profile at once, and what is left is the annotate script and cprof's own work.
mkdir replay
ln -s "$(command -v cg_annotate)" "$(command -v callgrind_annotate)" replay
cat >replay/valgrind <<SCRIPT
#!/bin/sh
for option; do case \$option in *-out-file=*) file=\${option#*=} ;; esac; done
exec cp "$PWD/long" "\${file%.%p}.\$\$"
SCRIPT
chmod +x replay/valgrind

for command in cache call; do
    if [ $command = cache ]; then
        tool="--tool=cachegrind --cache-sim=yes $caches --cachegrind-out-file" annotate='cg_annotate --threshold=0'
    else
        tool='--tool=callgrind --callgrind-out-file' annotate='callgrind_annotate --threshold=100'
    fi
    annotate="$annotate --show-percs=no --auto=no"
    stock=$(seconds 25 "$valgrind --vgdb=no $tool=out /bin/true && $annotate out")
    own=$(seconds 25 "./cprof $command /bin/true")
    judge "$own - $stock <= 0.010" "$command /bin/true: stock %.1f ms, cprof %.1f ms, %+.1f ms (at most 10)" \
        "$stock * 1000" "$own * 1000" "($own - $stock) * 1000"

    run=$(seconds 1 "$valgrind $tool=long sqlite3 :memory: $(for _ in 1 2 3; do printf "'.open :memory:' '.read %s' " "$root/tests/bench/workloads/rows.sql"; done)")
    stock=$(seconds 8 "replay/valgrind $tool=out && $annotate long")
    own=$(seconds 8 "./cprof $command --engine ${command}grind --valgrind replay/valgrind --reader annotate sqlite3")
    judge "$own - $stock <= 0.01 * ($run + $stock)" "$command sqlite3: stock %.2f s, cprof adds %+.1f ms, %+.2f%% (at most 1)" \
        "$run + $stock" "($own - $stock) * 1000" "100 * ($own - $stock) / ($run + $stock)"
done
exit $status

# Runs the program in the arguments under Cachegrind and the fast engine, keeping their files in folders of
# those names. Fails unless the files have the same header and summary.
set -e
for engine in cachegrind fast; do
    cprof cache --engine $engine --hermetic --keep=$engine -q "$@"
    sed 's/ *$//' $engine/cachegrind.out.* | sed -n '1,4p;6p;$p' >$engine.ends
done
diff cachegrind.ends fast.ends

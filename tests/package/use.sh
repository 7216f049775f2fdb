#!/bin/sh
# Uses the cprof that is on PATH, its library and its manual, as someone who has just installed them. It writes in the
# working folder, and needs of the repository only its fixtures, its scripts and the names of its man pages.
set -eu
top=$(cd "$(dirname "$0")/../.." && pwd)

# expect STATUS PATTERN COMMAND...
expect() {
    wanted=$1 pattern=$2 status=0
    shift 2
    "$@" >output 2>&1 || status=$?
    if [ "$status" != "$wanted" ] || ! grep -Eq -- "$pattern" output; then
        cat output
        echo "$*: exit status $status; expected $wanted and the text '$pattern'"
        exit 1
    fi
}

cp "$top/fixtures/programs/phases.c" "$top/tests/package/lists.c" .
# shellcheck disable=SC2046
gcc -g -pthread phases.c $(pkg-config --cflags --libs cprof) -o phases
gcc -g -O1 lists.c -o lists

expect 0 'phases.c:work' cprof call ./phases
expect 0 'lists.c:build_list' cprof call --engine callgrind ./lists -- 1000
expect 0 'lists.c:build_list' cprof cache --engine cachegrind ./lists -- 1000
expect 0 'Memory accesses' cargo-profiler profiler cachegrind --bin /bin/true
expect 0 'parse' cprof regions ./phases

if [ "$(uname -m)" = x86_64 ]; then
    expect 0 'lists.c:main' cprof call --engine fast --inclusive ./lists -- 1000
    expect 0 'lists.c:build_list' cprof cache --engine fast ./lists -- 1000
    expect 0 '[, ]16,000 .*lists.c:build_list' cprof call --heap ./lists -- 1000
    for name in first second; do
        expect 0 '^build_list,' cprof call --deterministic --format csv ./lists -- random
        mv output $name
    done
    cmp first second
    mkdir guide
    cp "$(dirname "$(command -v cprof)")/../share/doc/cprof/examples/visits.c" guide
    zcat -f "$(man -w cprof-guide)" | (cd guide && sh "$top/tests/cli/scripts/guide.sh")
fi

printf '[suite]\nlimit = Ir=+2%%\n\n[lists]\ncommand = ./lists 1000\n' >cprof.ini
expect 0 'lists' cprof suite --save main
expect 0 'lists' cprof suite --baseline main
sed -i 's/1000/2000/' cprof.ini
expect 1 'lists' cprof suite --baseline main

for page in "$top"/man/*.[0-9]; do
    page=${page##*/}
    expect 0 '^NAME' man "${page##*.}" "${page%.*}"
done

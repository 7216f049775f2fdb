# Sourced by a benchmark, from the top of the repository. Leaves it in a scratch folder.

root=$PWD
cprof=$(realpath "${CPROF:-build/cprof}")
caches='--I1=32768,8,64 --D1=32768,8,64 --LL=8388608,16,64'
status=0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
ln -s "$cprof" cprof

# seconds RUNS COMMAND: the best time of a shell command.
seconds() {
    hyperfine --style none --runs "$1" --export-csv times "$2" 2>errors || { cat errors >&2 && return 1; }
    awk -F , 'END { print $(NF - 1) }' times
}

# megabytes COMMAND...: its peak memory.
megabytes() {
    /usr/bin/time -o peak -f %M "$@" >/dev/null
    awk '{ print $1 / 1024 }' peak
}

# judge CONDITION FORMAT VALUE...: prints a line of awk expressions, marked unless the condition holds.
judge() {
    condition=$1 format=$2
    shift 2
    awk "BEGIN { printf \"$format%s\\n\", $(IFS=, && echo "$*"), ($condition) ? \"\" : \"  MISSED\"; exit !($condition) }" ||
        status=1
}

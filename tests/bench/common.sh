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
    /usr/bin/time -o peak -f %M "$@" >/dev/null || [ $? = 4 ]
    awk 'END { print $1 / 1024 }' peak
}

# judge CONDITION FORMAT VALUE...: prints a line of awk expressions, marked unless the condition holds.
judge() {
    condition=$1 format=$2
    shift 2
    awk "BEGIN { printf \"$format%s\\n\", $(IFS=, && echo "$*"), ($condition) ? \"\" : \"  MISSED\"; exit !($condition) }" ||
        status=1
}

# The engine was tuned to the first set of programs, and to the second only for --by data.
tuned='containers matrix gzip sqlite python compiler xz awk'
untuned='perl objdump lz4 jq'

# workload NAME: prepares one of those, and prints its command.
workload() {
    cp "$root"/tests/bench/workloads/* .
    [ -e text ] || awk -v lines=90000 -f text.awk >text
    case $1 in
    true) echo /bin/true ;;
    containers) c++ -O2 -gdwarf-4 -o containers containers.cpp && echo ./containers ;;
    matrix) cc -O2 -gdwarf-4 -o matrix matrix.c && echo ./matrix ;;
    gzip) echo gzip -c text ;;
    sqlite) echo sqlite3 -init rows.sql :memory: .quit ;;
    # The interpreter itself, since python3 may be a wrapper script.
    python) echo "$(python3 -c 'import sys; print(sys.executable)')" records.py ;;
    compiler) g++ -E -o unit.ii unit.cpp && echo "$(g++ -print-prog-name=cc1plus)" -quiet -O1 unit.ii ;;
    perl) echo perl words.pl text ;;
    xz) echo xz -1 -T1 -c text ;;
    awk) echo awk -v lines=30000 -f text.awk ;;
    objdump) echo objdump -d /usr/bin/make ;;
    lz4) echo lz4 -9 -c text ;;
    jq) echo jq -R -s -f words.jq text ;;
    *) echo "There is no workload named $1." >&2 && return 1 ;;
    esac
}

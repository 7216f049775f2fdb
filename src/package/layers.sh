#!/bin/sh
# Fails on an include that points to an earlier folder, and on modules that include one another in a circle.
# Usage: layers.sh FOLDER...
set -eu
cd src
includes=$(grep -r '^#include "' --include='*.[ch]' "$@" engine)

# The command may use the files of the engine and of libcprof, which use none of its own.
echo "$includes" | awk -F '[/"]' -v order="$* engine regions" '
    BEGIN { for (count = split(order, names, " "); count; count--) rank[names[count]] = count }
    { split($0, quoted, "\""); split(quoted[2], target, "/") }
    rank[target[1]] < rank[$1] { print "src/" $0 " points upward"; failed = 1 }
    END { exit failed }'
echo "$includes" | sed -E 's/\.[ch]:#include "(.*)\.h".*/ \1/' | tsort >/dev/null

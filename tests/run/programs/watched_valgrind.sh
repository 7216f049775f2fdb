#!/bin/sh
# Fills a new folder with stand-ins for Valgrind and its scripts. Each script adds its name to the file "used".
set -eu
real=$(realpath "$(command -v valgrind)")
mkdir "$1"
folder=$(realpath "$1")
printf '#!/bin/sh\nexec %s "$@"\n' "$real" >"$folder/valgrind"
for name in cg_annotate callgrind_annotate; do
    script=${real%/*}/$name
    interpreter=$(head -n 1 "$script" | grep -o 'perl\|python3' | tail -n 1)
    printf '#!/bin/sh\necho %s >>%s/used\nexec %s %s "$@"\n' "$name" "$folder" "$interpreter" "$script" >"$folder/$name"
done
chmod +x "$folder"/*

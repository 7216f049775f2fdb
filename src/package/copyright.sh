#!/bin/sh
# Writes the copyright notices and licences of the code that is linked statically into cprof and its engine.
# Usage: copyright.sh FOLDER [VALGRIND_VERSION], with the version only if the engine is installed.
# The terms are read from the headers that the build used, because Valgrind's differ between its versions.
set -eu
umask 022

folder=$1
valgrind_version=${2:-}

# Prints a header's notice, from its copyright line to the end of that comment.
notice() {
    sed -n '/Copyright (C)/,/\*\//{s| *\*/||; s/ *$//; p}; /Copyright (C)/,$ {/^#/q}' "$1"
}

# Says where the full text of a licence, such as GPL-2, is. Copies it where this system has it.
full_text() {
    text=/usr/share/common-licenses/$1
    if [ -f "$text" ]; then
        install -m 644 "$text" "$folder/$1"
        printf 'The full licence is in the file %s beside this one, and in\n%s.\n' "$1" "$text"
    else
        echo "The full licence, $1, is at <https://www.gnu.org/licenses/>."
    fi
}

describe_valgrind() {
    terms=$(notice "$(pkg-config --variable=includedir valgrind)/pub_tool_basics.h")
    # As in "either version 2 of the".
    gpl=$(echo "$terms" | sed -n 's/.*either version \([0-9]\).*/\1/p')
    if [ -z "$gpl" ]; then
        echo "Cannot tell the licence of Valgrind $valgrind_version from its pub_tool_basics.h." >&2
        exit 1
    fi
    cat <<TEXT

Valgrind $valgrind_version

The fast engine, libexec/cprof/cprof-amd64-linux, contains Valgrind's core and
its VEX library, by Julian Seward, OpenWorks LLP and others. Their source is at
<https://valgrind.org/downloads/>, or in your system's valgrind source package.

$terms

TEXT
    full_text "GPL-$gpl"
    holders=$(pkg-config --variable=prefix valgrind)/share/doc/valgrind/copyright
    if [ -f "$holders" ]; then
        install -m 644 "$holders" "$folder/copyright.valgrind"
        echo 'The file copyright.valgrind names the holders of each part.'
    fi
}

describe_libiberty() {
    header=$(echo '#include <libiberty/demangle.h>' | ${CC:-cc} -M -E - | grep -o '[^ ]*/demangle\.h')
    cat <<TEXT

libiberty

The program bin/cprof contains the demanglers of GNU libiberty and the routines
that they use. Their source is part of GCC, at <https://gcc.gnu.org/>, or in
your system's libiberty source package. This is the demanglers' notice; the
other routines are under the same licence, without the added permission.

$(notice "$header")

TEXT
    full_text LGPL-2
}

mkdir -p "$folder"
{
    echo "No licence has been chosen for cprof's own code."
    echo 'This file covers the code of others that is linked into it.'
    [ -z "$valgrind_version" ] || describe_valgrind
    describe_libiberty
} >"$folder/copyright"

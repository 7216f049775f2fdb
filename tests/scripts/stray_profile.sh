# Prints a profile of ./opcodes in which the function `stray` has an address outside the program.
set -e
cprof call --by instruction --save stray.prof ./opcodes >&2
grep -E '^(creator|desc)' stray.prof
cat <<END
positions: instr
events: Ir
ob=$(realpath opcodes)
fn=good
0x401000 5
fn=stray
0x401000 7
0xd43b8 1
END

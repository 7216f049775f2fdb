# Builds the 32-bit program i386, and prints a profile in which each of its instructions ran once, but for
# those from the jump to `divide`.
set -e
as --32 --defsym I386=1 "$ROOT/fixtures/programs/opcodes.s" -o i386.o
ld -m elf_i386 i386.o -o i386
printf 'positions: instr\nevents: Ir\nob=i386\nfn=all\n'
objdump -d i386 | sed -n '/jmp/,/<divide>:/d; s/^ *\(.*\):\t.*/0x\1 1/p'

/* The engine's image must be no larger than Cachegrind's (system/memory.h), and nothing unwinds its stack. */
SECTIONS { /DISCARD/ : { *(.eh_frame) } } INSERT AFTER .rodata;

/* The program's system calls as data, the engine's own calls, and safe access to the program's memory. */
#ifndef CPROF_ENGINE_DETERMINISTIC_SYSTEM_CALL_H
#define CPROF_ENGINE_DETERMINISTIC_SYSTEM_CALL_H

#include "engine/system/core.h"
#include "engine/system/linux.h"
#include "engine/system/text.h"

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>

#include <pub_tool_basics.h>
#include <pub_tool_libcbase.h>

enum { SYSTEM_CALL_ARGUMENTS = 6 };

typedef struct {
    Word number;
    UWord args[SYSTEM_CALL_ARGUMENTS];
    Word result; /* or a negated errno */
} SystemCall;

/* Bit N - 1 stands for signal N. */
typedef uint64_t SignalSet;

/* Returns the result, or a negated errno. */
Word kernel_perform(const SystemCall *call);

/* Both return false, and copy nothing, where the kernel would report EFAULT. */
bool program_read(void *to, Addr from, SizeT size);
bool program_write(Addr to, const void *from, SizeT size);

/* Returns false if the string is unreadable or does not fit. */
bool program_read_string(char *to, Addr from, SizeT size);

/* Reads an argument in whose place Valgrind may have put a copy in its own memory. */
UWord read_word_of_either(Addr address, UWord otherwise);

#endif

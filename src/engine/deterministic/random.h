/* Random bytes from the seed. Every LWP has a stream of its own, which goes on over an exec. */
#ifndef CPROF_ENGINE_DETERMINISTIC_RANDOM_H
#define CPROF_ENGINE_DETERMINISTIC_RANDOM_H

#include "engine/deterministic/system_call.h"

#include <sys/stat.h>

#include <pub_tool_tooliface.h>

/* Also replaces the bytes that the kernel gave the program at its start. */
void random_start(uint64_t seed);

void random_fill(void *bytes, SizeT size);

/* Whether the file is /dev/random or /dev/urandom. */
bool random_is_device(const struct stat *file);

/* Replaces the bytes that a successful getrandom, or a read of any kind, has given. */
void random_amend(const SystemCall *call);

/* Redirects rdrand and rdseed. */
void random_instrument(IRSB *block);

#endif

/* The program's clocks, which advance with its instructions, and with its waits once every LWP waits. */
#ifndef CPROF_ENGINE_DETERMINISTIC_CLOCKS_H
#define CPROF_ENGINE_DETERMINISTIC_CLOCKS_H

#include "engine/deterministic/shared.h"

#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>

#include <pub_tool_tooliface.h>

#define TICK (10 * MILLISECOND)

/* What every process is said to use. Zero would look like a failure. */
enum { MEMORY_USED_KB = 65536 };

/* Adds the code that counts instructions, and redirects rdtsc. */
IRSB *clocks_instrument(IRSB *block);

/* Answers a call that reads a clock. Returns false for any other. */
bool clocks_answer(SystemCall *call);

/* Replaces the times in the result of a call that has succeeded. */
void clocks_amend(SystemCall *call);

void clocks_after_fork(void);

/* Whether a clock counts computing alone, and so stands still while its owner waits. */
bool clock_is_cpu_time(clockid_t clock);

clockid_t clock_of_thread(int id);

/* What a clock shows; NEVER if there is no such clock. */
Time clock_value(clockid_t clock);

/* How long until a clock shows `value`; 0 if it has. */
Time clock_time_until(clockid_t clock, Time value);

/* Reads a struct timespec of the program's. Returns 0 or a negated errno. */
Word time_read(Addr address, Time *time);

/* Both return NEVER for a value that the kernel would refuse, and cut one of over a century short. */
Time time_from_timespec(struct timespec value);
Time time_from_timeval(struct timeval value);
struct timespec time_to_timespec(Time time);
struct timeval time_to_timeval(Time time);

/* Writes a struct rusage that has nothing but user time. */
void usage_write(Addr address, Time time);

#endif

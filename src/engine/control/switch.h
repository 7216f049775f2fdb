/* Whether the process counts at all. The program can switch that off by a client request, and cprof through
 * the first byte of the file after --switch-file, which all processes of a server share. Both must have it
 * on. */
#ifndef CPROF_ENGINE_CONTROL_SWITCH_H
#define CPROF_ENGINE_CONTROL_SWITCH_H

#include <stdbool.h>

/* Stops Valgrind if the file cannot be mapped. */
void switch_init(void);

void switch_request(bool on);

/* Follows the file. A thread comes here after each system call and time slice, before it runs on. */
void switch_poll(void);

#endif

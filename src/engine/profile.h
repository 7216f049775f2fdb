/* Writes the costs of all lines in Cachegrind's file format. */
#ifndef CPROF_ENGINE_PROFILE_H
#define CPROF_ENGINE_PROFILE_H

/* A failure is reported in Valgrind's log, and leaves the file without its closing "summary:" line. */
void profile_write(const char *path);

#endif

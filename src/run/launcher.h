/* Valgrind names its files by process number, so a program that an exec starts would overwrite the files of
 * the one before. cprof therefore stands in for Valgrind's launcher, and gives each exec a folder of its own,
 * which the program shares with the children that it forks:
 *
 *     RUN/cprof-relaunch     a link to cprof, named by VALGRIND_LAUNCHER
 *     RUN/valgrind           a link to the real launcher
 *     RUN/region             a link whose text is CPROF_REGION, which a program may have cleared
 *     RUN/TIME-PID/program   a link whose text is the program's name
 *     RUN/TIME-PID/file      a link to that name, from the working folder at the time
 *     RUN/TIME-PID/log.PID
 *     RUN/TIME-PID/out.PID[.DUMP][-THREAD]
 */
#ifndef CPROF_RUN_LAUNCHER_H
#define CPROF_RUN_LAUNCHER_H

#include <glib.h>
#include <stdbool.h>

#define RELAUNCH_NAME "cprof-relaunch"
#define LOG_FILE_OPTION "--log-file="
#define OUT_FILE_SUFFIX "-out-file="

/* Makes the links, and the first program's folder, whose PID is 0 and which it gives. `region` may be NULL.
 * NULL on failure. */
char *launcher_prepare(const char *run, const char *launcher, const char *program, const char *region,
                       GError **error);

/* Gives the option for the log or the dumps, with its value replaced by a file in `folder`. */
char *launcher_file_option(const char *option, const char *folder);

/* cprof's whole work when it is started as RELAUNCH_NAME. It returns only on failure. */
int launcher_main(char **argv);

#endif

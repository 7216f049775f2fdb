/* An image is one program between two execs, with the children that it forks. Valgrind names its files by
 * process number, so after an exec the new image would overwrite the old one's. cprof therefore stands in for
 * Valgrind's launcher, and gives each image a folder of its own:
 *
 *     RUN/cprof-relaunch     a link to cprof, named by VALGRIND_LAUNCHER
 *     RUN/valgrind           a link to the real launcher
 *     RUN/region             a link whose text is the name after --region, for a program that clears its
 * environment RUN/TIME-PID/program   a link whose text is the program's name RUN/TIME-PID/log.PID
 *     RUN/TIME-PID/out.PID[.DUMP][-THREAD]
 */
#ifndef CPROF_RUN_LAUNCHER_H
#define CPROF_RUN_LAUNCHER_H

#include <glib.h>
#include <stdbool.h>

#define RELAUNCH_NAME "cprof-relaunch"

/* Makes the links, and the first image's folder, whose PID is 0 and which it gives. `region` may be NULL.
 * NULL on failure. */
char *image_prepare(const char *run, const char *launcher, const char *program, const char *region,
                    GError **error);

/* `option` is --log-file= or an --*-out-file=; gives it with its file in `image`. */
char *image_option(const char *option, const char *image);

/* cprof's whole work when it is started as RELAUNCH_NAME. It returns only on failure. */
int image_relaunch(char **argv);

#endif

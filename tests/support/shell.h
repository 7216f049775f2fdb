/* Runs command lines as a user would type them, each test program in a scratch folder of its own. */
#ifndef CPROF_TESTS_SHELL_H
#define CPROF_TESTS_SHELL_H

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

typedef struct {
    char *line;
    int status; /* as the shell reports it: 128 + N for signal N */
    char *out;
    char *err;
} Ran;

/* cmocka group fixtures. Setup makes the scratch folder the working folder, puts the built cprof first on
 * PATH, sets $ROOT to the checkout and $BUILD to the build folder, and points $TMPDIR at an empty folder.
 * Teardown removes the folder and frees all that this module returned. */
int scratch_setup(void **state);
int scratch_teardown(void **state);

/* Runs a formatted line with /bin/sh, with no standard input. */
const Ran *shell(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The same, and fails the test, showing the output, unless the line exits with `status`. */
const Ran *shell_expect(int status, const char *format, ...) G_GNUC_PRINTF(2, 3);
#define shell_ok(...) shell_expect(0, __VA_ARGS__)

/* The start of a line that runs a file of tests/scripts. Anything longer than a pipeline belongs there. */
#define SCRIPT(name) "sh \"$ROOT/tests/scripts/" name ".sh\""

/* Skips the test where the program is not on PATH; in CI, where it must be, fails it. */
void require_program(const char *name);

/* In CI a missing engine fails the test, unless `make ENGINE=` left it out. */
bool has_fast_engine(void);

void write_file(const char *path, const char *text);

void check_contains(const char *text, const char *part, bool wanted, const char *file, int line);
#define assert_contains(text, part) check_contains(text, part, true, __FILE__, __LINE__)
#define assert_lacks(text, part) check_contains(text, part, false, __FILE__, __LINE__)

#endif

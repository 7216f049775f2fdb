#include "run/annotator.h"

#include "base/error.h"
#include "base/pattern.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The scripts' text cannot tell a colon or bracket in a name from its own, and the Python one stops at bytes
 * that are not UTF-8, so names are percent-encoded. Callgrind numbers the unknown file of each object apart,
 * and keeping that number keeps their rows apart too. */
static void copy_name(FILE *copy, const char *line, const Pattern *name_line) {
    const char *id = pattern_at(name_line, 2);
    const char *name = line + pattern_end(name_line, 0);
    bool function = pattern_at(name_line, 1) != NULL;
    g_autofree char *encoded =
        g_uri_escape_string(name, function ? " !\"#$&'()*+,/:;<=>?@{|}" : "/+?", false);
    fprintf(copy, "%.*s%s", (int)(name - line), line, encoded);
    if (id && !function && !strstr(line, "ob=") && strcmp(name, "???") == 0)
        fprintf(copy, "%.*s", (int)strspn(id, G_CSET_DIGITS), id);
    fputc('\n', copy);
}

/* Writes the dump without what the scripts get wrong: a command line with newlines in it; Callgrind's
 * `summary:`, which need not be the sum; and `calls=0`, whose cost they would take for self cost. */
static bool write_copy(FILE *copy, Input *dump, const char *last_line, GError **error) {
    /* The start of "fl=a.c", "cfn=(7) main" or "ob=(2)", up to the name. */
    Pattern *name_line = pattern_constant("^[cj]?(?:(fn)|f[lie]|ob)=(?:\\((\\d+)\\) ?)?");
    /* "desc: I1 cache: 32768 B, 64 B, 8-way associative" or "positions: line" */
    Pattern *header = pattern_constant("^(?:desc: (?:I1|D1|LL) cache|positions|creator):");
    g_autoptr(GString) head = g_string_new(NULL);
    bool in_body = false;
    bool whole = false;
    for (const char *line; (line = input_line(dump, error));) {
        whole = g_str_has_prefix(line, last_line) && !dump->unterminated;
        if (g_str_has_prefix(line, "events:")) {
            /* Any earlier one was part of the command line. */
            rewind(copy);
            fprintf(copy, "%scmd: -\n%s\n", head->str, line);
            in_body = true;
        } else if (g_ascii_isalpha(*line) && pattern_match(header, line)) {
            g_string_append_printf(head, "%s\n", line);
        } else if (!in_body || (!whole && g_str_has_prefix(line, "summary:"))) {
            continue;
        } else if (g_ascii_isalpha(*line) && pattern_match(name_line, line)) {
            copy_name(copy, line, name_line);
        } else if (g_str_has_prefix(line, "calls=0 ")) {
            fprintf(copy, "calls=1%s\n", strchr(line, ' '));
        } else {
            fputs_unlocked(line, copy);
            /* The scripts need a space after the position of a line with no costs. */
            fputs_unlocked(g_ascii_isalpha(*line) || !*line ? "\n" : " \n", copy);
        }
    }
    return !dump->failed &&
           (whole || FAIL(error, CPROF_ERROR_MEASUREMENT, "Valgrind's profile was cut short"));
}

static bool prepare(const char *dump, const char *path, const char *last_line, GError **error) {
    g_autoptr(Input) input = input_open(dump, error);
    if (!input)
        return false;
    FILE *copy = fopen(path, "we");
    if (!copy)
        return FAIL(error, CPROF_ERROR_MEASUREMENT, "cannot write %s: %s", path, g_strerror(errno));
    bool copied = write_copy(copy, input, last_line, error);
    bool written = !ferror(copy) && fflush(copy) == 0 && ftruncate(fileno(copy), ftell(copy)) == 0;
    written &= fclose(copy) == 0;
    return copied &&
           (written || FAIL(error, CPROF_ERROR_MEASUREMENT, "cannot write %s: %s", path, g_strerror(errno)));
}

/* Some packages of the Perl scripts name an interpreter that existed only where they were built. */
static bool start_script(Helper *helper, const char **argv, const char *run, GError **error) {
    /* Where no more processes can start, Perl warns "Can't fork, retrying" and would do so for ever. */
    g_auto(GStrv) env = g_environ_setenv(g_get_environ(), "PERL5OPT",
                                         "-M5;BEGIN{$SIG{__WARN__}=sub{exit(1)if$_[0]=~/fork/}}", true);
    if (helper_start(helper, argv + 1, env, run, ERRORS_DROPPED, NULL))
        return true;
    g_autoptr(Input) script = input_open(argv[1], NULL);
    const char *first = script ? input_line(script, NULL) : NULL;
    bool perl = first && g_str_has_prefix(first, "#!") && strstr(first, "perl");
    return helper_start(helper, perl ? argv : argv + 1, env, run, ERRORS_DROPPED, error);
}

bool annotator_read(Profiler *profiler, const Valgrind *valgrind, const AnnotateScript *kind,
                    const char *dump, const char *run, FileFacts facts, GError **error) {
    const char *name = kind->name;
    g_autofree char *script = valgrind_script(valgrind, name);
    g_autofree char *copy = g_build_filename(run, "annotate.in", NULL);
    const char *argv[] = {"perl",        script, kind->all_rows, "--show-percs=no", "--auto=no",
                          "annotate.in", NULL};
    Helper helper;
    if (!prepare(dump, copy, kind->last_line, error) || !start_script(&helper, argv, run, error))
        return false;
    facts.escaped = true;
    g_autoptr(GError) problem = NULL;
    bool read = read_annotate_text(profiler, helper.output, &facts, &problem);
    if (!helper_finish(&helper))
        return FAIL(error, CPROF_ERROR_MEASUREMENT, "%s failed, or its interpreter is missing", script);
    if (!read)
        return FAIL(error, CPROF_ERROR_MEASUREMENT, "%s", problem->message);
    return !profiler->unlisted ||
           FAIL(error, CPROF_ERROR_MEASUREMENT, "the rows of %s do not add up to its total", name);
}

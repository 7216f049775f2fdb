#include "process/load.h"

#include "base/error.h"
#include "model/setup.h"
#include "process/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { LONGEST_START_US = 120 * G_USEC_PER_SEC };

static bool set_switch(const Load *load, bool on) {
    return pwrite(fileno(load->switch_file), &(uint8_t){on}, 1, 0) == 1;
}

static bool split_command(const char *option, const char *line, char ***argv, GError **error) {
    if (!g_shell_parse_argv(line, NULL, argv, NULL))
        return REFUSE(error, "%s: '%s' is empty, or has a quote that is not closed", option, line);
    for (char **word = *argv; *word; word++)
        if (g_strv_contains((const char *[]){"|", "||", "&", "&&", ";", "<", ">", NULL}, *word))
            return REFUSE(error, "%s: no shell runs the command, so put '%s' inside sh -c '...'", option,
                          *word);
    g_autofree char *path = g_find_program_in_path(**argv);
    return path || REFUSE(error, "%s: there is no program '%s'", option, **argv);
}

bool load_open(Load *load, const char *ready, const char *during, const char *switch_path, GError **error) {
    load->opened = g_get_monotonic_time();
    load->switch_file = fopen(switch_path, "we");
    if (!load->switch_file || !set_switch(load, false))
        return REFUSE(error, "cannot write %s: %s; set TMPDIR to another folder", switch_path,
                      g_strerror(errno));
    return split_command("--ready", ready, &load->ready, error) &&
           split_command("--during", during, &load->during, error);
}

void load_clear(Load *load) {
    g_strfreev(load->ready);
    g_strfreev(load->during);
    g_clear_pointer(&load->switch_file, fclose);
}

static void release(Load *load, Descendants *descendants) {
    g_hash_table_remove(descendants->foreign, GINT_TO_POINTER(load->pid));
    load->pid = 0;
}

void load_fail(Load *load, Descendants *descendants, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(load->problem, sizeof load->problem, format, arguments);
    va_end(arguments);
    load->phase = LOAD_FAILED;
    set_switch(load, false);
    release(load, descendants);
}

static void start(Load *load, Descendants *descendants, char **argv, bool quiet) {
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    int output = quiet ? null : STDERR_FILENO;
    g_autoptr(GError) error = NULL;
    load->pid =
        spawn_start(&(Spawn){.argv = (const char *const *)argv, .fds = {null, output, output}}, &error);
    close(null);
    if (load->pid)
        g_hash_table_add(descendants->foreign, GINT_TO_POINTER(load->pid));
    else
        load_fail(load, descendants, "%s", error->message);
}

void load_step(Load *load, Descendants *descendants) {
    int64_t now = g_get_monotonic_time();
    if (load->phase == LOAD_PROBING && !load->patient && now - load->opened > LONGEST_START_US) {
        load_fail(load, descendants, "the command of --ready never succeeded; --timeout gives it longer");
    } else if (load->pid || now < load->next_start) {
        return;
    } else if (load->phase == LOAD_PROBING) {
        start(load, descendants, load->ready, true);
    } else if (set_switch(load, true)) {
        load->phase = LOAD_RUNNING;
        start(load, descendants, load->during, load->quiet);
    } else {
        load_fail(load, descendants, "cannot write in the temporary folder; set TMPDIR to another");
    }
}

void load_reap(Load *load, Descendants *descendants, int status) {
    release(load, descendants);
    /* After a probe that succeeds, the pause lets the server finish with it uncounted. */
    load->next_start = g_get_monotonic_time() + (int64_t)LOAD_PAUSE_MS * 1000;
    Ending ending = ending_of_status(status);
    g_autofree char *how = ending_describe(&ending);
    if (load->phase == LOAD_PROBING)
        load->phase = status == 0 ? LOAD_READY : LOAD_PROBING;
    else if (set_switch(load, false) && status == 0)
        load->phase = LOAD_DONE;
    else
        load_fail(load, descendants, "the command of --during %s", how);
}

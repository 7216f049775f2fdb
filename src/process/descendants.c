#include "process/descendants.h"

#include "base/each.h"

#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, counted from the one after the name. */
enum { STATE = 0, PARENT = 1, GROUP = 2, USER_TICKS = 11, SYSTEM_TICKS = 12, THREADS = 17, FIELDS };

static bool read_process(const char *pid, Process *process) {
    g_autofree char *path = g_build_filename("/proc", pid, "stat", NULL);
    g_autofree char *text = NULL;
    const char *name_end = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
    if (!name_end)
        return false;
    g_auto(GStrv) fields = g_strsplit(name_end + 2, " ", FIELDS + 1);
    uint64_t numbers[FIELDS] = {0};
    for (size_t i = 0; i < FIELDS && fields[i]; i++)
        numbers[i] = g_ascii_strtoull(fields[i], NULL, 10);
    *process = (Process){(pid_t)g_ascii_strtoll(pid, NULL, 10), (pid_t)numbers[PARENT], (pid_t)numbers[GROUP],
                         numbers[USER_TICKS] + numbers[SYSTEM_TICKS]};
    /* A process whose first thread has ended looks dead while the others run on. */
    return name_end[2 + STATE] != 'Z' || numbers[THREADS] > 1;
}

GArray *processes_list(void) {
    GArray *processes = g_array_new(false, false, sizeof(Process));
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    Process process;
    for (const char *name; proc && (name = g_dir_read_name(proc));)
        if (g_ascii_isdigit(*name) && read_process(name, &process))
            g_array_append_val(processes, process);
    return processes;
}

pid_t processes_newest_pid(void) {
    g_autofree char *text = NULL;
    const char *last = g_file_get_contents("/proc/loadavg", &text, NULL, NULL) ? strrchr(text, ' ') : NULL;
    return last ? (pid_t)g_ascii_strtoll(last, NULL, 10) : 0;
}

void descendants_init(Descendants *descendants, pid_t guard) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    descendants->foreign = g_hash_table_new(NULL, NULL);
    g_hash_table_add(descendants->foreign, GINT_TO_POINTER(guard));
    siginfo_t child;
    if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) != 0)
        return;
    g_autoptr(GArray) earlier = descendants_list(descendants);
    FOR_EACH (const Process, process, earlier)
        g_hash_table_add(descendants->foreign, GINT_TO_POINTER(process->pid));
}

void descendants_clear(Descendants *descendants) {
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    g_hash_table_unref(descendants->foreign);
}

GArray *descendants_list(const Descendants *descendants) {
    g_autoptr(GArray) all = processes_list();
    g_autoptr(GHashTable) members = g_hash_table_new(NULL, NULL);
    g_hash_table_add(members, GINT_TO_POINTER(getpid()));
    GArray *live = g_array_new(false, false, sizeof(Process));
    for (bool grew = true; grew;) {
        grew = false;
        FOR_EACH (const Process, process, all) {
            if (g_hash_table_contains(members, GINT_TO_POINTER(process->parent)) &&
                !g_hash_table_contains(descendants->foreign, GINT_TO_POINTER(process->pid)) &&
                g_hash_table_add(members, GINT_TO_POINTER(process->pid))) {
                g_array_append_vals(live, process, 1);
                grew = true;
            }
        }
    }
    return live;
}

void descendants_signal(const Descendants *descendants, int number, pid_t spared) {
    g_autoptr(GArray) live = descendants_list(descendants);
    FOR_EACH (const Process, process, live) {
        if (!spared || process->group != spared)
            kill(process->pid, number);
        kill(process->pid, SIGCONT);
    }
}

#include "process/progress.h"

#include "base/text.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { FIRST_AFTER_US = 1000000, EVERY_US = 200000, USUAL_WIDTH = 80 };

size_t terminal_width(int fd) {
    struct winsize size;
    if (ioctl(fd, TIOCGWINSZ, &size) != 0)
        return 0;
    const char *columns = g_getenv("COLUMNS");
    size_t width = size.ws_col ? size.ws_col : columns ? g_ascii_strtoull(columns, NULL, 10) : 0;
    return width ? width : USUAL_WIDTH;
}

bool terminal_is_ours(int fd) {
    pid_t group = tcgetpgrp(fd);
    return group <= 0 || group == getpgrp();
}

Progress progress_make(void) {
    return (Progress){.enabled = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
                      .started = g_get_monotonic_time()};
}

void progress_show(Progress *progress, const char *format, ...) {
    int64_t now = progress->enabled ? g_get_monotonic_time() : 0;
    if (now - progress->started < FIRST_AFTER_US || now - progress->drawn < EVERY_US || progress->mid_line ||
        !terminal_is_ours(STDERR_FILENO))
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    int64_t seconds = (now - progress->started) / G_USEC_PER_SEC;
    g_autofree char *raw =
        g_strdup_printf("cprof: %d:%02d  %s", (int)(seconds / 60), (int)(seconds % 60), what);
    g_autofree char *line = text_printable(raw);
    while (*line && text_width(line) >= terminal_width(STDERR_FILENO))
        *g_utf8_prev_char(line + strlen(line)) = '\0';
    fprintf(stderr, "\r%s\033[K", line);
    progress->shown = true;
    progress->drawn = now;
}

void progress_hide(Progress *progress) {
    if (progress->shown)
        fputs("\r\033[K", stderr);
    progress->shown = false;
}

static void report_reading(void *progress, const char *name, uint64_t bytes) {
    progress_show(progress, "reading %s, %" G_GUINT64_FORMAT " MB", text_file_name(name), bytes / 1000000);
}

ReadProgress progress_for_reading(Progress *progress) {
    return (ReadProgress){progress->enabled ? report_reading : NULL, progress};
}

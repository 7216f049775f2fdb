#include "symbols/binutils.h"

#include "base/error.h"
#include "process/spawn.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void finish_oldest(Binutils *binutils) {
    const struct BinutilsRun *run = &binutils->runs[binutils->finished++ % MOST_BINUTILS];
    spawn_wait(run->pid);
    lseek(run->text, 0, SEEK_SET);
    g_autoptr(Input) text = input_adopt(run->text, "binutils");
    run->reader.read(run->reader.context, text);
}

/* The text goes to a file in memory, so that no run waits for its reader. */
static bool try_start(struct BinutilsRun *run, const char *const *argv, const GString *bytes,
                      GError **error) {
    int input = bytes ? memfd_create("input", MFD_CLOEXEC) : INHERIT;
    bool fed = !bytes || (input >= 0 && pwrite(input, bytes->str, bytes->len, 0) == (ssize_t)bytes->len);
    run->text = fed ? memfd_create("output", MFD_CLOEXEC) : -1;
    run->pid = 0;
    if (run->text < 0)
        (void)REFUSE(error, "cannot make the files of %s: %s", argv[0], g_strerror(errno ? errno : EFBIG));
    else
        run->pid =
            spawn_start(&(Spawn){.argv = argv, .fds = {input, run->text, run->text}, .brief = true}, error);
    if (input >= 0)
        close(input);
    if (!run->pid && run->text >= 0)
        close(run->text);
    return run->pid != 0;
}

void binutils_start(Binutils *binutils, const char *const *argv, const GString *input, RunReader reader) {
    if (binutils->started - binutils->finished == MOST_BINUTILS)
        finish_oldest(binutils);
    struct BinutilsRun run = {.reader = reader};
    bool started = try_start(&run, argv, input, NULL);
    /* The runs under way may have used up a limit on files or processes. */
    if (!started) {
        binutils_finish(binutils);
        g_clear_error(&binutils->failure);
        errno = 0;
        started = try_start(&run, argv, input, &binutils->failure);
    }
    if (started)
        binutils->runs[binutils->started++ % MOST_BINUTILS] = run;
}

void binutils_finish(Binutils *binutils) {
    while (binutils->finished < binutils->started)
        finish_oldest(binutils);
}

char *objdump_instruction(Input *text, uint64_t *address) {
    for (char *at; (at = input_line(text, NULL));) {
        *address = strtoull(at, &at, 16);
        if (at[0] != ':' || at[1] != '\t')
            continue;
        char *to = at;
        for (const char *from = at + 2; *from; from++)
            if (!g_ascii_isspace(*from) || !g_ascii_isspace(from[1]))
                *to++ = g_ascii_isspace(*from) ? ' ' : *from;
        *to = '\0';
        return at;
    }
    return NULL;
}

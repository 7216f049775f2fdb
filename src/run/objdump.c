#include "run/objdump.h"

#include "model/error.h"
#include "run/spawn.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

static void finish_oldest(Objdump *objdump) {
    const struct ObjdumpRun *run = &objdump->runs[objdump->finished++ % MOST_OBJDUMPS];
    spawn_wait(run->pid);
    lseek(run->text, 0, SEEK_SET);
    g_autoptr(Input) text = input_adopt(run->text, "objdump");
    run->reader.read(run->reader.context, text);
}

/* The text goes to a file in memory, so that no run waits for its reader. */
static bool try_start(struct ObjdumpRun *run, const char *const *argv, const GByteArray *bytes,
                      GError **error) {
    int input = bytes ? memfd_create("code", MFD_CLOEXEC) : INHERIT;
    bool fed = !bytes || (input >= 0 && write(input, bytes->data, bytes->len) == (ssize_t)bytes->len);
    run->text = fed ? memfd_create("objdump", MFD_CLOEXEC) : -1;
    run->pid = 0;
    if (run->text < 0)
        (void)REFUSE(error, "cannot make objdump's files: %s", g_strerror(errno ? errno : EFBIG));
    else
        run->pid =
            spawn_start(&(Spawn){.argv = argv, .fds = {input, run->text, run->text}, .brief = true}, error);
    if (input >= 0)
        close(input);
    if (!run->pid && run->text >= 0)
        close(run->text);
    return run->pid != 0;
}

static void start(Objdump *objdump, const char *const *options, const char *path, const GByteArray *bytes,
                  ObjdumpReader reader) {
    if (objdump->started - objdump->finished == MOST_OBJDUMPS)
        finish_oldest(objdump);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "objdump", "--demangle", "--no-show-raw-insn", "--disassemble-zeroes",
                            NULL);
    g_strv_builder_addv(words, (const char **)options);
    g_strv_builder_add_many(words, "--", path, NULL);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    struct ObjdumpRun run = {.reader = reader};
    /* The runs under way may have used up a limit on files or processes. */
    bool started = try_start(&run, (const char *const *)argv, bytes, NULL);
    if (!started) {
        objdump_finish(objdump);
        g_clear_error(&objdump->failure);
        errno = 0;
        started = try_start(&run, (const char *const *)argv, bytes, &objdump->failure);
    }
    if (started)
        objdump->runs[objdump->started++ % MOST_OBJDUMPS] = run;
}

void objdump_start(Objdump *objdump, const char *const *options, const char *path, ObjdumpReader reader) {
    start(objdump, options, path, NULL, reader);
}

void objdump_start_on(Objdump *objdump, const char *const *options, const GByteArray *bytes,
                      ObjdumpReader reader) {
    start(objdump, options, "/dev/stdin", bytes, reader);
}

void objdump_finish(Objdump *objdump) {
    while (objdump->finished < objdump->started)
        finish_oldest(objdump);
}

char *objdump_instruction(Input *text, uint64_t *address) {
    for (char *at; (at = input_line(text, NULL));) {
        while (*at == ' ')
            at++;
        for (*address = 0; g_ascii_isxdigit(*at); at++)
            *address = *address * 16 + (uint64_t)g_ascii_xdigit_value(*at);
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

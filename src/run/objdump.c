#include "run/objdump.h"

#include "run/spawn.h"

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
static void start(Objdump *objdump, const char *const *options, const char *path, int input,
                  ObjdumpReader reader) {
    if (objdump->started - objdump->finished == MOST_OBJDUMPS)
        finish_oldest(objdump);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, "objdump", "--demangle", "--no-show-raw-insn", "--disassemble-zeroes",
                            NULL);
    g_strv_builder_addv(words, (const char **)options);
    g_strv_builder_add_many(words, "--", path, NULL);
    g_auto(GStrv) argv = g_strv_builder_end(words);
    int text = memfd_create("objdump", MFD_CLOEXEC);
    pid_t pid =
        text < 0 ? 0
                 : spawn_start(
                       &(Spawn){.argv = (const char *const *)argv, .fds = {input, text, text}, .brief = true},
                       NULL);
    if (!pid) {
        objdump->missing = true;
        close(text);
        return;
    }
    objdump->runs[objdump->started++ % MOST_OBJDUMPS] = (struct ObjdumpRun){pid, text, reader};
}

void objdump_start(Objdump *objdump, const char *const *options, const char *path, ObjdumpReader reader) {
    start(objdump, options, path, INHERIT, reader);
}

void objdump_start_on(Objdump *objdump, const char *const *options, const GByteArray *bytes,
                      ObjdumpReader reader) {
    int input = memfd_create("code", MFD_CLOEXEC);
    bool whole = write(input, bytes->data, bytes->len) == (ssize_t)bytes->len;
    start(objdump, options, whole ? "/dev/stdin" : "/dev/null", input, reader);
    close(input);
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

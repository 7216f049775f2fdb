#include "copies.h"

#include "process.h"
#include "thread.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>

/* Before glibc 2.34 it is in libdl, which a program without plug-ins need not link. */
#pragma weak dlsym

struct cprof_guest {
    void (*mirror)(struct cprof_thread *thread, const uintptr_t *toggle);
    struct cprof_guest *_Atomic next;
};

static void mirror(struct cprof_thread *thread, const uintptr_t *toggle) {
    cprof_thread_current = thread;
    cprof_toggle_ = toggle;
}

static struct cprof_guest as_guest = {mirror, NULL};
static struct cprof_guest *_Atomic guests;

static void update(const struct cprof_guest *guest) {
    guest->mirror(cprof_thread_current, cprof_toggle_);
}

void cprof_copies_update(void) {
    struct cprof_process *process = guests ? cprof_process_lock() : NULL;
    if (!process)
        return;
    for (const struct cprof_guest *guest = guests; guest; guest = guest->next)
        update(guest);
    cprof_process_unlock(process);
}

static void set_listed(struct cprof_guest *guest, bool listed) {
    struct cprof_process *process = cprof_process_lock();
    if (!process)
        return;
    struct cprof_guest *_Atomic *link = &guests;
    while (*link && *link != guest)
        link = &(*link)->next;
    if (listed || *link)
        *link = listed ? guest : guest->next;
    cprof_process_unlock(process);
}

extern const struct cprof_host cprof_copies_this __attribute__((visibility("hidden")));
__attribute__((used)) const struct cprof_host cprof_copies_this = {
    .marks = {cprof_begin_, cprof_begin_heap_, cprof_end_},
    .read = cprof_read,
    .read_thread = cprof_read_thread,
    .reset = cprof_reset,
    .reset_all = cprof_reset_all,
    .visit = cprof_visit,
    .update = update,
    .set_listed = set_listed,
};

/* Copies find one another by an ELF note, because a program does not export the symbols of an archive. The
 * note holds the distance to its copy's cprof_host. Its type must change with the layout of that struct, of
 * a thread's state or of a record. */
#define NOTE_TYPE 1
#define QUOTED(text) #text
#define DIGITS(macro) QUOTED(macro)
__asm__(".pushsection .note.cprof, \"a\", %note; .balign 4; .long 6, 4, " DIGITS(
    NOTE_TYPE) "\n"
               ".asciz \"cprof\"; .balign 4; .long cprof_copies_this - .; .popsection");

struct copy {
    const struct cprof_host *host;
    const char *object; /* empty for the program */
};

static int find_note(struct dl_phdr_info *object, size_t size, void *found) {
    (void)size;
    for (const Elf64_Phdr *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        const char *notes = (const char *)(object->dlpi_addr + part->p_vaddr);
        size_t mask = part->p_align == 8 ? 7 : 3;
        for (size_t at = 0; part->p_type == PT_NOTE && at + sizeof(Elf64_Nhdr) <= part->p_memsz;) {
            const Elf64_Nhdr *note = (const void *)(notes + at);
            at = (at + sizeof *note + note->n_namesz + mask) & ~mask;
            const char *content = notes + at;
            at = (at + note->n_descsz + mask) & ~mask;
            if (at <= part->p_memsz && note->n_type == NOTE_TYPE && note->n_namesz == sizeof "cprof" &&
                memcmp(note + 1, "cprof", sizeof "cprof") == 0) {
                const void *host = content + *(const int32_t *)(const void *)content;
                *(struct copy *)found = (struct copy){host, object->dlpi_name};
                return 1;
            }
        }
    }
    return 0;
}

static struct copy first_copy = {&cprof_copies_this, ""};

static void find_first_copy(void) {
    dl_iterate_phdr(find_note, &first_copy);
}

const struct cprof_host *cprof_copies_host(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_first_copy);
    return first_copy.host == &cprof_copies_this ? NULL : first_copy.host;
}

bool cprof_copies_forward(enum cprof_mark mark, struct cprof_site *site) {
    const struct cprof_host *host = cprof_copies_host();
    if (!host)
        return false;
    /* A thread that was already running when this copy was loaded has missed the switch on the way in. */
    const uintptr_t *made = cprof_toggle_;
    host->update(&as_guest);
    uintptr_t reply;
    if (made != cprof_toggle_)
        CPROF_REQUEST_(made ? made : cprof_toggle_, "=", reply);
    host->marks[mark](site);
    host->update(&as_guest);
    return true;
}

__attribute__((constructor(101))) static void join_host(void) {
    const struct cprof_host *host = cprof_copies_host();
    if (!host)
        return;
    /* The host may be in a plug-in, which must now outlast its dlclose. Calling dlopen by name would make the
     * linker warn about every static program. */
    void *(*reopen)(const char *, int) = NULL;
    if (first_copy.object[0] && dlsym)
        *(void **)&reopen = dlsym(RTLD_DEFAULT, "dlopen");
    if (reopen)
        reopen(first_copy.object, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    host->set_listed(&as_guest, true);
    host->update(&as_guest);
}

__attribute__((destructor(101))) static void leave_host(void) {
    const struct cprof_host *host = cprof_copies_host();
    if (host)
        host->set_listed(&as_guest, false);
}

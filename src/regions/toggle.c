#include "toggle.h"

#include "copies.h"
#include "process.h"
#include "requests.h"

#include <stdarg.h>
#include <string.h>

/* A request is its code and five arguments. The codes are part of Valgrind's stable ABI. */
enum { PRINTF_VALIST_BY_REF = 0x1403 };
static const uintptr_t CALLGRIND_TOGGLE_COLLECT[6] = {('C' << 24 | 'T' << 16) + 2};
static const uintptr_t ENGINE_FLIP[6] = {CPROF_REQUEST_FLIP};

__thread const uintptr_t *cprof_toggle_ __attribute__((tls_model("initial-exec")));

static void print_to_log(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    cprof_valgrind_request(PRINTF_VALIST_BY_REF, format, &arguments);
    va_end(arguments);
}

/* Whether CPROF_REGION holds the name. If so, Valgrind's log is told. */
static bool announce(const char *name) {
    bool listed = false;
    const char *entry = cprof_settings()->counted;
    for (unsigned place = 0;; place++) {
        const char *end = strchrnul(entry, CPROF_REGION_SEPARATOR);
        if (strlen(name) == (size_t)(end - entry) && memcmp(name, entry, (size_t)(end - entry)) == 0) {
            print_to_log(CPROF_REGION_ENTERED "%u\n", place);
            listed = true;
        }
        if (!*end)
            return listed;
        entry = end + 1;
    }
}

/* Each id is looked for once. The names beyond CPROF_MAX_REGIONS share one id, so those are each time. */
static bool is_counted(uint16_t id, const char *name) {
    enum { UNKNOWN, LISTED, UNLISTED };
    static _Atomic uint8_t known[CPROF_ID_LIMIT];
    if (id == CPROF_ID_OTHER || PEEK(known[id]) == UNKNOWN)
        POKE(known[id], announce(name) ? LISTED : UNLISTED);
    return PEEK(known[id]) == LISTED;
}

static const char *usable(const char *name) {
    return name && name[0] && strlen(name) <= CPROF_MAX_NAME ? name : cprof_names_text(CPROF_ID_OTHER);
}

static void set_toggle(const uintptr_t *request) {
    if (cprof_toggle_ == request)
        return;
    cprof_toggle_ = request;
    cprof_copies_update();
}

static void tell_engine(uintptr_t code, const char *name) {
    cprof_valgrind_request(code, usable(name), NULL);
    set_toggle(ENGINE_FLIP);
}

void cprof_toggle_begin(struct cprof_thread *thread, uint16_t id, const char *name) {
    const struct cprof_settings *settings = cprof_settings();
    if (settings->fast_engine)
        tell_engine(CPROF_REQUEST_BEGIN, name);
    if (!settings->counted[0] || !is_counted(id, usable(name)) || settings->fast_engine)
        return;
    thread->counted_open[id]++;
    thread->counted_depth++;
    set_toggle(CALLGRIND_TOGGLE_COLLECT);
}

void cprof_toggle_end(struct cprof_thread *thread, uint16_t id, const char *name) {
    if (cprof_settings()->fast_engine)
        tell_engine(CPROF_REQUEST_END, name);
    if (thread->counted_depth == 0 || thread->counted_open[id] == 0 || !is_counted(id, usable(name)))
        return;
    thread->counted_open[id]--;
    if (--thread->counted_depth == 0)
        set_toggle(NULL);
}

void cprof_toggle_close(struct cprof_thread *thread) {
    if (thread->counted_depth == 0)
        return;
    memset(thread->counted_open, 0, sizeof thread->counted_open);
    thread->counted_depth = 0;
    set_toggle(NULL);
}

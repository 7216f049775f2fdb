/* Uses the whole interface, in the part of C that is also C++. */
#include <cprof.h>

static bool show(const char *name, unsigned thread, const struct cprof_stats *stats, void *data) {
    (void)data;
    return printf("%s:%u:%u\n", name, thread, (unsigned)stats->calls) > 0;
}

static void unwind(void) {
#ifdef __cplusplus
    try {
        CPROF_SCOPE(__func__);
        throw 1;
    } catch (int) {
    }
#else
    CPROF_SCOPE(__func__);
#endif
}

int main(void) {
    struct cprof_site site = {"site", 0};
    struct cprof_stats stats;
    CPROF_SCOPE("a");
    CPROF_SCOPE_HEAP("b");
    CPROF_BEGIN("c");
    CPROF_BEGIN_HEAP("c");
    cprof_begin("c");
    cprof_begin_heap("c");
    cprof_site_begin(&site);
    cprof_site_begin_heap(&site);
    cprof_site_end(&site);
    cprof_site_end(&site);
    cprof_end("c");
    cprof_end("c");
    CPROF_END("c");
    CPROF_END("c");
    cprof_reset("c");
    cprof_reset_all();
    unwind();
    if (cprof_read("c", &stats) || cprof_read_thread("site", &stats))
        return 1;
    return !cprof_visit(CPROF_BY_THREAD, show, NULL) || !cprof_print(stderr, CPROF_CSV) ||
           cprof_bucket_min_ns(9) != cprof_bucket_max_ns(9);
}

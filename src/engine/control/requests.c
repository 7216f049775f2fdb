#include "engine/control/requests.h"

#include "engine/control/switch.h"
#include "engine/dump.h"
#include "engine/simulate/trace.h"
#include "engine/translate/functions.h"
#include "regions/requests.h"

#include <callgrind.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcprint.h>

/* Valgrind has a header for these from 3.22 on. */
enum { CACHEGRIND_START = VG_USERREQ_TOOL_BASE('C', 'G'), CACHEGRIND_STOP };

typedef struct {
    Entry entry;
    Region region;
} RegionEntry;

static const Region *find_region(const char *name) {
    static Table regions = {.arena = &code_arena, .entry_size = sizeof(RegionEntry)};
    size_t length = VG_(strlen)(name);
    Region *region = &((RegionEntry *)table_add(&regions, hash_text(name, length), length, 0))->region;
    if (!region->name)
        *region = (Region){arena_copy_text(&code_arena, name), names_contain(&options.chosen_regions, name)};
    return region;
}

/* Programs may make a request for every item of their work, so the usual ones do not wait for the trace. */
/* NOLINTNEXTLINE(readability-non-const-parameter): Valgrind fixes the type. */
Bool requests_handle(ThreadId thread, UWord *request, UWord *reply) {
    (void)thread;
    *reply = request[0] == CPROF_REQUEST_IS_ENGINE;
    switch (request[0]) {
    case VG_USERREQ__DUMP_STATS:
    case VG_USERREQ__DUMP_STATS_AT:
        trace_flush();
        dump_write(DUMP_AT_REQUEST);
        return True;
    case VG_USERREQ__ZERO_STATS:
        trace_flush();
        dump_discard();
        dump_remark(REMARK_ZEROED);
        return True;
    case VG_USERREQ__TOGGLE_COLLECT:
        trace_post(threads_toggle, 0, 0);
        if (options.collect_at_start)
            dump_remark(REMARK_PAUSED);
        return True;
    case VG_USERREQ__START_INSTRUMENTATION:
    case CACHEGRIND_START:
        switch_request(true);
        return True;
    case VG_USERREQ__STOP_INSTRUMENTATION:
    case CACHEGRIND_STOP:
        switch_request(false);
        dump_remark(REMARK_PAUSED);
        return True;
    case CPROF_REQUEST_IS_ENGINE:
        return True;
    case CPROF_REQUEST_FLIP:
        trace_post(threads_flip_library, 0, 0);
        return True;
    case CPROF_REQUEST_BEGIN:
    case CPROF_REQUEST_END:
        trace_post(request[0] == CPROF_REQUEST_BEGIN ? threads_begin_region : threads_end_region,
                   (Addr)find_region((const char *)request[1]), 0);
        return True;
    default:
        return False;
    }
}

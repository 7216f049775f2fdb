#include "view/query.h"

#include "base/error.h"

const GroupingRule groupings[BY_COUNT] = {
    [BY_PLAIN] = {NULL, "Function", PART_FUNCTION | PART_FILE, PART_OBJECT, 0},
    [BY_FUNCTION] = {"function", "Function", PART_FUNCTION | PART_FILE | PART_OBJECT, 0, DETAIL_FUNCTIONS},
    [BY_FILE] = {"file", "File", PART_FILE, 0, 0},
    [BY_OBJECT] = {"object", "Object", PART_OBJECT, 0, DETAIL_OBJECTS},
    [BY_LINE] = {"line", "Line", PART_FILE | PART_LINE, PART_FUNCTION | PART_OBJECT, DETAIL_LINES},
    [BY_INSTRUCTION] = {"instruction", "Location", PART_OBJECT | PART_ADDRESS,
                        PART_FUNCTION | PART_FILE | PART_LINE, DETAIL_ADDRESSES},
    [BY_THREAD] = {"thread", "Program", PART_PROCESS | PART_THREAD, 0, DETAIL_THREADS},
    [BY_PROCESS] = {"process", "Program", PART_PROCESS, 0, DETAIL_PROCESSES},
    [BY_REGION] = {"region", "Region", PART_REGION, 0, DETAIL_REGIONS},
    [BY_DATA] = {"data", "Data", PART_DATA | PART_FUNCTION | PART_FILE | PART_OBJECT | PART_LINE, 0,
                 DETAIL_DATA},
};

bool query_settle(Query *query, GError **error) {
    const char *by_function = query->tree        ? "--tree"
                              : query->callers   ? "--callers"
                              : query->callees   ? "--callees"
                              : query->inclusive ? "--inclusive"
                              : query->source    ? "--source"
                                                 : NULL;
    query->inclusive |= query->callers || query->callees || query->tree;
    if (query->tree && query->callees)
        return REFUSE(
            error,
            "--tree cannot be combined with --callees; --only FUNCTION gives the tree below a function");
    if (query->source && (query->callers || query->callees || query->tree))
        return REFUSE(error, "--source and %s are different views; ask for one at a time", by_function);
    if (query->opcode && query->inclusive)
        return REFUSE(error,
                      "--opcode cannot be combined with %s: a call's cost is not known per instruction",
                      by_function);
    query->of_data = query->by == BY_DATA || query->data || event_is_of_data(query->sort);
    for (unsigned i = 0; query->show && i < query->show->len; i++)
        query->of_data |= event_is_of_data(query->show->pdata[i]);
    if (by_function && query->by == BY_DATA)
        return REFUSE(
            error,
            "%s lists functions; to see those that touch some data, use --data RE in place of --by data",
            by_function);
    if (by_function && query->by != BY_PLAIN && query->by != BY_FUNCTION)
        return REFUSE(error, "%s lists functions, so it cannot be combined with --by %s", by_function,
                      groupings[query->by].name);
    if (by_function)
        query->by = BY_FUNCTION;
    if (query->opcode && query->by == BY_PLAIN)
        query->by = BY_INSTRUCTION;
    return true;
}

unsigned query_detail(const Query *query) {
    /* Calls are not divided by datum, so stacks must tell what they cost. */
    unsigned of_data = query->of_data ? DETAIL_DATA | (query->inclusive ? DETAIL_STACKS : 0U) : 0U;
    return of_data | groupings[query->by].detail | (query->inclusive ? DETAIL_CALLS : 0U) |
           (query->tree ? DETAIL_STACKS : 0U) | (query->source ? DETAIL_LINES : 0U) |
           (query->opcode ? DETAIL_ADDRESSES : 0U);
}

bool detail_require(const Profiler *profiler, unsigned needed, GError **error) {
    static const struct {
        Detail detail;
        const char *what;
        const char *how;
    } sources[] = {
        {DETAIL_DATA, "record of its data", "'cprof cache --by data' makes one"},
        {DETAIL_STACKS, "call stacks", "'cprof call --stacks' and 'perf record -g' record them"},
        {DETAIL_INLINED, "inlined functions",
         "the fast engine and 'perf record --call-graph dwarf' record them"},
        {DETAIL_REGIONS, "regions", "'cprof call --by region' records them"},
        {DETAIL_CALLS, "calls", "Callgrind's own files and 'perf record -g' have them"},
        {DETAIL_ADDRESSES, "addresses",
         "'cprof call --by instruction' and Callgrind's --dump-instr=yes record them"},
        {DETAIL_LINES, "line numbers", "Valgrind's own files have them"},
        {DETAIL_THREADS, "threads",
         "'cprof call --by thread' and Callgrind's --separate-threads=yes record them"},
        {DETAIL_PROCESSES, "processes", "the files that --keep leaves have them"},
        {DETAIL_OBJECTS, "objects", "Callgrind's own files have them"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++)
        if (needed & ~profiler->detail & sources[i].detail)
            return REFUSE(error, "the profile has no %s; %s", sources[i].what, sources[i].how);
    return true;
}

bool side_blame(Side side, GError **error) {
    return PREFIX_ERROR(error, "%s", side == SIDE_OLD ? "on the old side, " : "");
}

#include "engine/translate/scopes.h"

#include "engine/options.h"
#include "engine/system/linux.h"
#include "engine/system/table.h"

#include <pub_tool_basics.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_oset.h>

typedef struct {
    Entry entry; /* by object and QuestionKind */
    OSet *ranges;
} Answers;

typedef struct {
    Entry entry; /* by address */
    uint32_t scopes;
} Resolved;

static Table answers = {.arena = &code_arena, .entry_size = sizeof(Answers)};
static Table resolved = {.arena = &code_arena, .entry_size = sizeof(Resolved)};
static bool unsure;

static Word compare_to_range(const void *address, const void *range) {
    const CodeRange *code = range;
    return *(const uint64_t *)address < code->low ? -1 : *(const uint64_t *)address >= code->high;
}

static OSet *ranges_of(const Object *object, QuestionKind kind) {
    Answers *known = table_add(&answers, (uintptr_t)object, kind, 0);
    if (!known->ranges)
        known->ranges = VG_(OSetGen_Create)(offsetof(CodeRange, low), compare_to_range, VG_(malloc),
                                            "cprof.ranges", VG_(free));
    return known->ranges;
}

static void add_range(OSet *ranges, const CodeRange *range) {
    uint64_t last = range->high - 1;
    if (range->low >= range->high || VG_(OSetGen_Contains)(ranges, &range->low) ||
        VG_(OSetGen_Contains)(ranges, &last))
        return;
    CodeRange *copy = VG_(OSetGen_AllocNode)(ranges, sizeof *copy);
    *copy = *range;
    VG_(OSetGen_Insert)(ranges, copy);
}

static bool receive_ranges(int socket, OSet *ranges, size_t left) {
    enum { BATCH = 256 };
    CodeRange batch[BATCH];
    for (size_t count; left > 0; left -= count) {
        count = left < BATCH ? left : BATCH;
        if (!linux_receive(socket, batch, count * sizeof *batch))
            return false;
        for (size_t i = 0; i < count; i++)
            add_range(ranges, &batch[i]);
    }
    return true;
}

static Answer ask(const Object *object, QuestionKind kind, uint64_t address) {
    Answer answer = {.needs_places = true};
    Question question = {.file = object->file, .kind = kind, .address = address};
    VG_(strncpy)(question.path, object->path, sizeof question.path - 1);
    int socket =
        options.socket_folder && !unsure ? linux_connect(options.socket_folder, QUESTION_SOCKET) : -1;
    bool answered = socket >= 0 && linux_send(socket, &question, sizeof question) &&
                    linux_receive(socket, &answer, sizeof answer) &&
                    receive_ranges(socket, ranges_of(object, kind), answer.range_count);
    unsure |= !answered && (options.scoped || options.inlined || options.data);
    if (socket >= 0)
        VG_(close)(socket);
    return answer;
}

void scopes_announce(Object *object) {
    object->needs_places = ask(object, ASK_SYMBOLS, 0).needs_places;
}

const CodeRange *scopes_list(const Object *object, QuestionKind kind, size_t *count) {
    ask(object, kind, 0);
    OSet *ranges = ranges_of(object, kind);
    *count = VG_(OSetGen_Size)(ranges);
    CodeRange *list = arena_allocate(&code_arena, *count * sizeof *list);
    VG_(OSetGen_ResetIter)(ranges);
    for (size_t i = 0; i < *count; i++)
        list[i] = *(const CodeRange *)VG_(OSetGen_Next)(ranges);
    return list;
}

static const CodeRange *find_range(const Object *object, QuestionKind kind, uint64_t address) {
    uint64_t own_address = address - object->bias;
    return VG_(OSetGen_Lookup)(ranges_of(object, kind), &own_address);
}

CodeRange scopes_find_function(const Object *object, uint64_t address) {
    const CodeRange *range = object && options.scoped ? find_range(object, ASK_SYMBOLS, address) : NULL;
    return range ? *range : (CodeRange){0};
}

CodeRange scopes_find_inlined(const Object *object, uint64_t address) {
    if (!object || !(options.scoped || options.inlined))
        return (CodeRange){0};
    const CodeRange *range = find_range(object, ASK_INLINED, address);
    if (!range) {
        ask(object, ASK_INLINED, address - object->bias);
        range = find_range(object, ASK_INLINED, address);
    }
    return range ? *range : (CodeRange){0};
}

void scopes_add_resolved(uint64_t address, uint64_t scopes) {
    ((Resolved *)table_add(&resolved, address, 0, 0))->scopes |= (uint32_t)scopes;
}

uint32_t scopes_find_resolved(uint64_t address) {
    const Resolved *known = table_find(&resolved, address, 0, 0);
    return known ? known->scopes : 0;
}

bool scopes_are_unsure(void) {
    return unsure;
}

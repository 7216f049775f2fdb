#include "engine/simulate/compiler.h"

#include "engine/system/x86.h"

enum {
    RUNS_BEFORE_COMPILING = 12,
    /* The trace comes from main memory, in steps that the processor does not foresee. */
    PREFETCH_BYTES = 768,
    CODE_ALIGNMENT = 16,
    /* Bounds on the code of one event, and of the rest of a segment. */
    MAX_EVENT_BYTES = 400,
    MAX_SEGMENT_BYTES = SEGMENT_MAX_EVENTS * MAX_EVENT_BYTES + 280,
};
_Static_assert((int)MAX_SEGMENT_BYTES <= (int)COMPILER_MIN_CODE_SIZE, "any segment must fit");
_Static_assert(offsetof(Segment, code) == 0 && offsetof(Way, line) == 0, "the code has no offset for these");

/* Compiled code keeps its state in the registers that a C function preserves:
 *
 *   rbx  the record     r12  the hints     r14  the record's segment
 *   rbp  the time       r15  the ways      r13  with --data, LineUse.bits
 *
 * with call_handler, the handler and its context on top of the stack. call_handler takes the events' offset
 * from the segment in esi and their count in edx. */
ReplayPosition compiler_enter(const uint64_t *record, uint64_t now, WayStore *store, const uint64_t *bits,
                              ProbeHandler *handler, void *context);
_Static_assert(offsetof(WayStore, hints) == 0 && offsetof(WayStore, ways) == 0x40000, "as in compiler_enter");
__asm__(".pushsection .text\n"
        ".globl compiler_enter, compiler_no_code\n"
        "compiler_enter:\n"
        "    push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "    lea call_handler(%rip), %rax\n"
        "    push %r9; push %r8; push %rax\n"
        "    mov %rdi, %rbx\n"
        "    mov %rsi, %rbp\n"
        "    mov %rdx, %r12\n"
        "    lea 0x40000(%rdx), %r15\n"
        "    mov %rcx, %r13\n"
        "    mov (%rbx), %r14\n"
        "    jmp *(%r14)\n"
        "compiler_no_code:\n"
        "    mov %rbx, %rax\n"
        "    mov %rbp, %rdx\n"
        "    add $24, %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n"
        "    ret\n"
        "call_handler:\n"
        "    mov 24(%rsp), %rdi\n"
        "    add %r14, %rsi\n"
        "    mov %rbx, %rcx\n"
        "    mov %rbp, %r8\n"
        "    jmp *16(%rsp)\n"
        ".popsection");

static void put_in_rax(Cursor *at, uint64_t number) {
    if (number <= UINT32_MAX)
        put(at, "\xb8", number, 4); /* mov eax, N */
    else
        put(at, "\x48\xb8", number, 8); /* mov rax, N */
}

/* Both tests leave the hint in ecx, and end in the jump that a failure takes. */
static void test_fixed_line(Cursor *at, const FirstLevel *cache, const Probe *probe, uint64_t line_mask) {
    uint64_t line = probe->offset & line_mask;
    size_t hint = first_level_hint_index(cache, probe->offset);
    put(at, "\x41\x8b\x8c\x24", hint * sizeof(uint32_t), 4); /* mov ecx, [r12 + N] */
    if (fits_32_bits(line)) {
        put(at, "\x49\x81\x3c\x0f", line, 4); /* cmp qword [r15 + rcx], N */
    } else {
        put(at, "\x48\xba", line, 8);      /* mov rdx, N */
        put_bytes(at, "\x49\x39\x14\x0f"); /* cmp [r15 + rcx], rdx */
    }
    put(at, "\x0f\x85", 0, 4); /* jne */
}

/* Leaves it in rdx. */
static void put_address(Cursor *at, int16_t word, uint64_t offset) {
    if (word == WORD_NONE) {
        put(at, "\x48\xba", offset, 8); /* mov rdx, N */
        return;
    }
    uint64_t word_offset = (uint64_t)word * sizeof(uint64_t);
    put_shortest(at, "\x48\x8b\x53", "\x48\x8b\x93", word_offset); /* mov rdx, [rbx + N] */
    if (!fits_32_bits(offset)) {
        put(at, "\x48\xb9", offset, 8); /* mov rcx, N */
        put_bytes(at, "\x48\x01\xca");  /* add rdx, rcx */
    } else if (offset != 0) {
        put_shortest(at, "\x48\x83\xc2", "\x48\x81\xc2", offset); /* add rdx, N */
    }
}

/* Takes the address in rdx, and leaves its place in the line there. */
static void test_address(Cursor *at, const FirstLevel *cache, const Probe *probe) {
    _Static_assert(HINT_COUNT == 1 << 16, "movzx takes the remainder");
    put_bytes(at, "\x89\xd1");                                     /* mov ecx, edx */
    put(at, "\xc1\xe9", cache->hint_bits, 1);                      /* shr ecx, N */
    put_bytes(at, "\x0f\xb7\xc9");                                 /* movzx ecx, cx */
    put_bytes(at, "\x41\x8b\x0c\x8c");                             /* mov ecx, [r12 + 4 * rcx] */
    put_bytes(at, "\x49\x2b\x14\x0f");                             /* sub rdx, [r15 + rcx] */
    put_shortest(at, "\x48\x83\xfa", "\x48\x81\xfa", probe->room); /* cmp rdx, N */
    put(at, "\x0f\x83", 0, 4);                                     /* jae */
}

/* The ends of the jumps that a probe takes when it fails, and the place that they come back to. */
typedef struct {
    Cursor failures[SEGMENT_MAX_EVENTS + 3]; /* the first is for its line */
    size_t failure_count;
    Cursor next;
} ProbeSite;

static void add_failure(ProbeSite *site, Cursor jump_end) {
    site->failures[site->failure_count++] = jump_end;
}

/* With --data, r8 holds the segment's SegmentUse, until a function is called. */
static void put_use_register(Cursor *at, const Segment *segment) {
    put(at, "\x49\xb8", (uintptr_t)segment->use, 8); /* mov r8, N */
}

/* Of the array's element for a way of D1, from r13 plus the way's own offset times `factor`. */
static uint64_t offset_by_way(const LineUse *use, const void *array, size_t factor) {
    return (uint64_t)((const char *)array - (const char *)use->bits) -
           first_level_offset(&use->cache) * factor;
}

/* Compares the datum in esi with that of the event's latest Access. */
static void test_datum(Cursor *at, size_t event, ProbeSite *site) {
    _Static_assert(offsetof(SegmentUse, segment) <= INT8_MAX, "the code's operand");
    put(at, "\x41\x3b\x70", offsetof(SegmentUse, data) + event * sizeof(DatumId), 1); /* cmp esi, [r8 + N] */
    put(at, "\x0f\x85", 0, 4);                                                        /* jne */
    add_failure(site, *at);
}

/* Takes the way in rcx and the place in its line in rdx. Marks the bytes as used, and with `overflows` leaves
 * those for the next line in rdx. */
static void put_used_bytes(Cursor *at, const LineUse *use, uint64_t bytes, bool overflows) {
    _Static_assert(sizeof(Resident) == sizeof(Way) && offsetof(Resident, used) == 0, "the code's operands");
    if (bytes <= INT32_MAX && !overflows) {
        put(at, "\x49\x69\x44\xd5", 0, 1); /* imul rax, [r13 + 8 * rdx], */
        put_number(at, bytes, 4);          /* N */
    } else {
        put_in_rax(at, bytes);
        put(at, "\x49\xf7\x64\xd5", 0, 1); /* mul qword [r13 + 8 * rdx] */
    }
    put(at, "\x49\x09\x84\x0d", offset_by_way(use, use->residents, 1), 4); /* or [r13 + rcx + N], rax */
}

/* Takes the same. Does the rest of what line_use_access does for a hit within one line, if the event's latest
 * Access is still right. */
static void put_data_hit(Cursor *at, const LineUse *use, const Segment *segment, const Probe *probe,
                         ProbeSite *site) {
    _Static_assert(sizeof(LineOwners) == 4 * sizeof(Way), "the code's operands");
    put_bytes(at, "\x8d\x34\x8a");                                      /* lea esi, [rdx + 4 * rcx] */
    put_bytes(at, "\x83\xe6\xfc");                                      /* and esi, -4 */
    put(at, "\x41\x8b\xb4\x35", offset_by_way(use, use->owners, 4), 4); /* mov esi, [r13 + rsi + N] */
    test_datum(at, probe->first_event, site);
    put_used_bytes(at, use, ((uint64_t)1 << segment->events[probe->first_event].size) - 1, false);
}

static void put_refresh(Cursor *at) {
    put(at, "\x49\x89\x6c\x0f", offsetof(Way, last_use), 1); /* mov [r15 + rcx + N], rbp */
}

/* The same for a group of accesses, in pages that hold one datum. Leaves the way of its last byte in rcx. */
static void put_group_hit(Cursor *at, const Compiler *compiler, const Probe *probe, ProbeSite *site) {
    const LineUse *use = compiler->line_use;
    uint64_t owner = offset_by_way(use, &use->residents->owner, 1);
    uint32_t last_byte = 63 - (uint32_t)__builtin_clzl(probe->bytes);
    bool overflows = probe->room + last_byte > WORD_BITS;
    put(at, "\x41\x8b\xb4\x0d", owner, 4); /* mov esi, [r13 + rcx + N] */
    for (size_t i = 0; i < probe->event_count; i++)
        test_datum(at, probe->first_event + i, site);
    put_used_bytes(at, use, probe->bytes, overflows);
    if (!overflows)
        return;
    put_refresh(at);
    put_bytes(at, "\x48\x89\xd0"); /* mov rax, rdx */
    put_address(at, probe->word, probe->offset + last_byte);
    test_address(at, compiler->data, probe);
    add_failure(site, *at);
    put(at, "\x41\x3b\xb4\x0d", owner, 4); /* cmp esi, [r13 + rcx + N] */
    put(at, "\x0f\x85", 0, 4);             /* jne */
    add_failure(site, *at);
    put(at, "\x49\x09\x84\x0d", offset_by_way(use, use->residents, 1), 4); /* or [r13 + rcx + N], rax */
}

static void put_probe(Cursor *at, const Compiler *compiler, const Segment *segment, const Probe *probe,
                      bool shares_time, ProbeSite *site) {
    bool tells_data = segment->use && segment->events[probe->first_event].kind == EVENT_DATA && probe->room;
    uint64_t line_mask = tells_data ? compiler->data->shape.line_mask : -(uint64_t)probe->room;
    bool is_fixed = probe->word == WORD_NONE && (probe->offset & ~line_mask) < probe->room;
    if (is_fixed) {
        test_fixed_line(at, compiler->data, probe, line_mask);
    } else {
        put_address(at, probe->word, probe->offset);
        test_address(at, compiler->data, probe);
    }
    site->failure_count = 0;
    add_failure(site, *at);
    if (is_fixed && tells_data)
        put(at, "\xba", probe->offset & ~line_mask, 4); /* mov edx, N */
    if (probe->bytes)
        put_group_hit(at, compiler, probe, site);
    else if (tells_data)
        put_data_hit(at, compiler->line_use, segment, probe, site);
    put_refresh(at);
    if (!shares_time)
        put_bytes(at, "\x48\xff\xc5"); /* inc rbp */
    site->next = *at;
}

static void put_handler(Cursor *at, const Compiler *compiler, const Segment *segment, const Probe *probe) {
    const Event *event = &segment->events[probe->first_event];
    uint64_t event_offset = (uint64_t)((const char *)event - (const char *)segment);
    if (probe->event_count > 1 || event->kind > EVENT_DATA) {
        put(at, "\xbe", event_offset, 4);       /* mov esi, N */
        put(at, "\xba", probe->event_count, 4); /* mov edx, N */
        put_bytes(at, "\xff\x14\x24");          /* call [rsp] */
        return;
    }
    const EventHandler *handler = &compiler->by_kind[event->kind];
    put(at, "\x48\xbf", (uintptr_t)handler->context, 8); /* mov rdi, N */
    put(at, "\x49\x8d\xb6", event_offset, 4);            /* lea rsi, [r14 + N] */
    put_address(at, event->word, event->offset);
    put_bytes(at, "\x48\x89\xe9\x4d\x89\xf0"); /* mov rcx, rbp; mov r8, r14 */
    put_in_rax(at, (uintptr_t)handler->function);
    put_bytes(at, "\xff\xd0"); /* call rax */
}

static void aim_failures(const ProbeSite *site, Cursor target) {
    for (size_t i = 0; i < site->failure_count; i++)
        aim(site->failures[i], target);
}

static void put_jump(Cursor *at, const uint8_t *target) {
    put(at, "\xe9", 0, 4); /* jmp */
    aim(*at, target);
}

static void put_failure(Cursor *at, const Compiler *compiler, const Segment *segment, const Probe *probe,
                        const ProbeSite *site) {
    aim_failures(site, *at);
    put_handler(at, compiler, segment, probe);
    put(at, "\x48\x83\xc5", COMPILER_HANDLER_TICKS, 1); /* add rbp, N */
    if (segment->use)
        put_use_register(at, segment);
    put_jump(at, site->next);
}

/* Each access then has a probe of its own, which is pointless if it is the only one and its line is missing.
 */
static void put_group_failure(Cursor *at, const Compiler *compiler, const Segment *segment,
                              const Probe *group, const ProbeSite *site) {
    Probe probes[SEGMENT_MAX_EVENTS];
    ProbeSite sites[SEGMENT_MAX_EVENTS];
    aim_failures(site, *at);
    for (uint8_t i = 0; i < group->event_count; i++) {
        probes[i] = probe_of_access(segment, group->first_event + i, compiler->data);
        put_probe(at, compiler, segment, &probes[i], false, &sites[i]);
    }
    put_jump(at, site->next);
    if (group->event_count == 1) {
        aim(site->failures[0], *at);
        sites[0].next = site->next;
    }
    for (uint8_t i = 0; i < group->event_count; i++)
        put_failure(at, compiler, segment, &probes[i], &sites[i]);
}

/* Leaves the address of the Running in rax, and gives the end of the jump that another context takes. */
static Cursor put_context_test(Cursor *at, const Tracking *tracking) {
    _Static_assert(offsetof(Running, context) == 0, "the code has no offset for it");
    put_in_rax(at, (uintptr_t)tracking->running);
    put_bytes(at, "\x48\x8b\x08");                          /* mov rcx, [rax] */
    put(at, "\x49\x3b\x4e", offsetof(Segment, context), 1); /* cmp rcx, [r14 + N] */
    put(at, "\x0f\x85", 0, 4);                              /* jne */
    return *at;
}

static void put_context_change(Cursor *at, const Tracking *tracking, const Segment *segment,
                               Cursor test_end) {
    aim(test_end, *at);
    put_bytes(at, "\x4c\x89\xf7"); /* mov rdi, r14 */
    put_in_rax(at, (uintptr_t)tracking->choose_entry(segment));
    put_bytes(at, "\xff\xd0"); /* call rax */
    put_in_rax(at, (uintptr_t)tracking->running);
    put_jump(at, test_end);
}

static void put_totals(Cursor *at, const Segment *segment) {
    for (DumpColumn column = 0; column < COLUMN_BRANCHES; column += COLUMN_READS) {
        if (segment_count(segment, column) == 0)
            continue;
        put(at, "\x48\x83\x40", offsetof(Running, totals) + column * sizeof(uint64_t),
            1);                                            /* add [rax + N], */
        put_number(at, segment_count(segment, column), 1); /* N */
    }
}

static void put_ending(Cursor *at, const Tracking *tracking, const Segment *segment) {
    put_in_rax(at, (uintptr_t)tracking->running);
    put(at, "\x4c\x89\x70", offsetof(Running, from), 1); /* mov [rax + N], r14 */
    if (segment->ending >= ENDING_INDIRECT_JUMP) {
        put_shortest(at, "\x48\x8b\x53", "\x48\x8b\x93",
                     (uint64_t)segment->stack_word * sizeof(uint64_t)); /* mov rdx, [rbx + N] */
        put(at, "\x48\x89\x50", offsetof(Running, stack_pointer), 1);   /* mov [rax + N], rdx */
    }
    if (segment->ending >= ENDING_CALL)
        put(at, "\x48\xc7", 0, 5); /* mov qword [rax], 0 */
}

/* Most segments have one of two successors, and a processor predicts far more conditional jumps than indirect
 * ones with several targets. So the two get a jump each. */
static void put_next_record(Cursor *at, const Segment *segment, uint64_t next) {
    put_shortest(at, "\x48\x83\xc3", "\x48\x81\xc3",
                 segment->record_words * sizeof(uint64_t)); /* add rbx, N */
    put_bytes(at, "\x4c\x8b\x33");                          /* mov r14, [rbx] */
    put(at, "\x41\x81\xfe", next, 4);                       /* cmp r14d, N */
    put_bytes(at, "\x75\x03\x41\xff\x26");                  /* jne over this jmp [r14] */
    put_bytes(at, "\x41\xff\x26");                          /* jmp [r14] */
}

static void put_segment(Cursor *at, const Compiler *compiler, const uint64_t *record) {
    const Segment *segment = (const Segment *)(uintptr_t)*record;
    Probes plan;
    ProbeSite sites[sizeof plan.probes / sizeof *plan.probes];
    probes_plan(&plan, record, compiler->instructions, compiler->data, compiler->line_use);

    Cursor test_end = put_context_test(at, &compiler->tracking);
    if (compiler->tracking.keeps_totals)
        put_totals(at, segment);
    put(at, "\x49\xff\x46", offsetof(Segment, runs), 1); /* inc qword [r14 + N] */
    put(at, "\x0f\x18\x83", PREFETCH_BYTES, 4);          /* prefetchnta [rbx + N] */
    if (segment->use)
        put_use_register(at, segment);
    for (size_t i = 0; i < plan.count; i++) {
        /* The two caches never compare their times. */
        bool shares_time = i + 1 < plan.count &&
                           segment->events[plan.probes[i].first_event].kind == EVENT_FETCH &&
                           segment->events[plan.probes[i + 1].first_event].kind == EVENT_DATA;
        put_probe(at, compiler, segment, &plan.probes[i], shares_time, &sites[i]);
    }
    if (segment->ending != ENDING_NONE)
        put_ending(at, &compiler->tracking, segment);
    put_next_record(at, segment, record[segment->record_words]);
    put_context_change(at, &compiler->tracking, segment, test_end);
    for (size_t i = 0; i < plan.count; i++)
        (plan.probes[i].bytes ? put_group_failure : put_failure)(at, compiler, segment, &plan.probes[i],
                                                                 &sites[i]);
}

static void drop_all_code(Compiler *compiler) {
    for (uint32_t i = 0; i < compiler->owner_count; i++)
        compiler->owners[i]->code = compiler_no_code;
    compiler->owner_count = 0;
    compiler->code_used = 0;
}

void compiler_init(Compiler *compiler, size_t code_size, Allocator *allocate) {
    compiler->code = allocate(code_size);
    compiler->code_size = code_size;
    compiler->owners = allocate(code_size / CODE_ALIGNMENT * sizeof(Segment *));
    compiler->owner_count = 0;
    compiler->code_used = 0;
}

void compiler_warm(Compiler *compiler, const uint64_t *record) {
    Segment *segment = (Segment *)(uintptr_t)*record;
    if (++segment->heat < RUNS_BEFORE_COMPILING)
        return;
    if (compiler->code_size - compiler->code_used < MAX_SEGMENT_BYTES)
        drop_all_code(compiler);
    Cursor at = compiler->code + compiler->code_used;
    segment->code = at;
    segment->heat = 0;
    compiler->owners[compiler->owner_count++] = segment;
    put_segment(&at, compiler, record);
    compiler->code_used =
        ((size_t)(at - compiler->code) + CODE_ALIGNMENT - 1) / CODE_ALIGNMENT * CODE_ALIGNMENT;
}

ReplayPosition compiler_run(const Compiler *compiler, ReplayPosition position) {
    const uint64_t *bits = compiler->line_use ? compiler->line_use->bits : NULL;
    return compiler_enter(position.record, position.now, compiler->data->store, bits, compiler->handler,
                          compiler->context);
}

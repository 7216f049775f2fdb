#include "engine/simulate/compiler.h"

#include "engine/system/x86.h"

enum {
    RUNS_BEFORE_COMPILING = 32,
    /* The trace comes from main memory, in steps that the processor does not foresee. */
    PREFETCH_BYTES = 2048,
    CODE_ALIGNMENT = 16,
    /* Bounds on the code of one probe, or half that of one with --data, and of the rest of a segment. */
    MAX_PROBE_BYTES = 112,
    MAX_SEGMENT_BYTES = 2 * SEGMENT_MAX_EVENTS * MAX_PROBE_BYTES + 192,
};
_Static_assert((int)MAX_SEGMENT_BYTES <= (int)COMPILER_MIN_CODE_SIZE, "any segment must fit");
_Static_assert(offsetof(Segment, code) == 0 && offsetof(Way, line) == 0, "the code has no offset for these");

/* Compiled code keeps its state in the registers that a C function preserves:
 *
 *   rbx  the record     r12  the hints     r14  the record's segment
 *   rbp  the time       r15  the ways      r13  call_handler
 *
 * with the handler and its context on top of the stack. call_handler takes the events' offset from the
 * segment in esi and their count in edx. */
ReplayPosition compiler_enter(const uint64_t *record, uint64_t now, uint32_t *hints, Way *ways,
                              ProbeHandler *handler, void *context);
__asm__(".pushsection .text\n"
        ".globl compiler_enter, compiler_no_code\n"
        "compiler_enter:\n"
        "    push %rbx; push %rbp; push %r12; push %r13; push %r14; push %r15\n"
        "    sub $8, %rsp\n"
        "    push %r9; push %r8\n"
        "    mov %rdi, %rbx\n"
        "    mov %rsi, %rbp\n"
        "    mov %rdx, %r12\n"
        "    mov %rcx, %r15\n"
        "    lea call_handler(%rip), %r13\n"
        "    mov (%rbx), %r14\n"
        "    jmp *(%r14)\n"
        "compiler_no_code:\n"
        "    mov %rbx, %rax\n"
        "    mov %rbp, %rdx\n"
        "    add $24, %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbp; pop %rbx\n"
        "    ret\n"
        "call_handler:\n"
        "    mov 16(%rsp), %rdi\n"
        "    add %r14, %rsi\n"
        "    mov %rbx, %rcx\n"
        "    mov %rbp, %r8\n"
        "    jmp *8(%rsp)\n"
        ".popsection");

static void put_address_in_rax(Cursor *at, uint64_t address) {
    if (address <= UINT32_MAX)
        put(at, "\xb8", address, 4); /* mov eax, N */
    else
        put(at, "\x48\xb8", address, 8); /* mov rax, N */
}

/* Both tests leave the hint in ecx, and end in the jump that a failure takes. */
static void test_fixed_line(Cursor *at, const FirstLevel *cache, const Probe *probe) {
    uint64_t line = probe->offset & ~(uint64_t)(probe->room - 1);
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

static void put_recorded_address(Cursor *at, const Probe *probe) {
    uint64_t word_offset = (uint64_t)probe->word * sizeof(uint64_t);
    put_shortest(at, "\x48\x8b\x53", "\x48\x8b\x93", word_offset); /* mov rdx, [rbx + N] */
    if (!fits_32_bits(probe->offset)) {
        put(at, "\x48\xb9", probe->offset, 8); /* mov rcx, N */
        put_bytes(at, "\x48\x01\xca");         /* add rdx, rcx */
    } else if (probe->offset != 0) {
        put_shortest(at, "\x48\x83\xc2", "\x48\x81\xc2", probe->offset); /* add rdx, N */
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

typedef struct {
    Cursor failed;      /* the end of the jump */
    Cursor other_datum; /* that of a second one, or NULL */
    Cursor next;
} ProbeSite;

/* With --data, r8 holds the segment's SegmentUse and r9 that one's `residents`, until a handler is called. */
static void put_use_registers(Cursor *at) {
    put(at, "\x4d\x8b\x86", offsetof(Segment, use), 4);          /* mov r8, [r14 + N] */
    put(at, "\x4d\x8b\x48", offsetof(SegmentUse, residents), 1); /* mov r9, [r8 + N] */
}

/* With put_stale_data, it does what line_use_begin_run does. Gives the end of the jump to that. */
static Cursor put_begin_run(Cursor *at) {
    _Static_assert(offsetof(SegmentUse, runs) == 0, "the code has no offset for it");
    put_use_registers(at);
    put(at, "\x49\xff", 0, 1);                                 /* inc qword [r8] */
    put(at, "\x49\x8b\x4e", offsetof(Segment, context), 1);    /* mov rcx, [r14 + N] */
    put(at, "\x49\x3b\x48", offsetof(SegmentUse, context), 1); /* cmp rcx, [r8 + N] */
    put(at, "\x0f\x85", 0, 4);                                 /* jne */
    return *at;
}

static void put_stale_data(Cursor *at, const Segment *segment, Cursor test_end) {
    _Static_assert(DATUM_STALE == UINT32_MAX && offsetof(SegmentUse, segment) <= INT8_MAX,
                   "the code's operands");
    aim(test_end, *at);
    put(at, "\x49\x89\x48", offsetof(SegmentUse, context), 1); /* mov [r8 + N], rcx */
    put_bytes(at, "\x83\xc9\xff");                             /* or ecx, -1 */
    for (size_t i = 0; i < segment->event_count; i++)
        put(at, "\x41\x89\x48", offsetof(SegmentUse, data) + i * sizeof(DatumId), 1); /* mov [r8 + N], ecx */
    put(at, "\xe9", 0, 4);                                                            /* jmp */
    aim(*at, test_end);
}

/* Takes the address in edi, and fails unless its datum is the one that the event is counting for. */
static void test_datum(Cursor *at, size_t event) {
    _Static_assert(sizeof(Resident) == sizeof(Way) && offsetof(Resident, page) == 0 &&
                       offsetof(PageOwners, ids) == 0 && sizeof(DatumId) == 4,
                   "the code has no factor or offset for these");
    put_bytes(at, "\x49\x8b\x04\x09");                       /* mov rax, [r9 + rcx] */
    put(at, "\x81\xe7", PAGE_BYTES - 1, 4);                  /* and edi, N */
    put(at, "\x0f\xaf\x78", offsetof(PageOwners, parts), 1); /* imul edi, [rax + N] */
    put(at, "\xc1\xef", PAGE_BITS, 1);                       /* shr edi, N */
    put(at, "\x48\x8b", 0, 1);                               /* mov rax, [rax] */
    put_bytes(at, "\x8b\x3c\xb8");                           /* mov edi, [rax + 4 * rdi] */
    put(at, "\x41\x3b\x78", offsetof(SegmentUse, data) + event * sizeof(DatumId), 1); /* cmp edi, [r8 + N] */
    put(at, "\x0f\x85", 0, 4);                                                        /* jne */
}

static void put_used_bytes(Cursor *at, const LineUse *use, size_t size) {
    static const struct {
        size_t size;
        const char *opcode; /* mov [r9 + rdx + N], -1 */
    } stores[] = {{8, "\x49\xc7\x84\x11"}, {4, "\x41\xc7\x84\x11"}, {1, "\x41\xc6\x84\x11"}};
    size_t factor = ((size_t)1 << use->cache->shape.line_bits) / sizeof(Way);
    if (factor == 4) {
        put_bytes(at, "\x8d\x14\x8a"); /* lea edx, [rdx + 4 * rcx] */
    } else {
        put(at, "\x48\x69\xf1", factor, 4); /* imul rsi, rcx, N */
        put_bytes(at, "\x48\x01\xf2");      /* add rdx, rsi */
    }
    size_t start =
        (size_t)(use->used - (uint8_t *)use->residents) - first_level_offset(use->cache) * (factor - 1);
    for (size_t i = 0, done = 0; i < sizeof stores / sizeof *stores; i++) {
        for (; done + stores[i].size <= size; done += stores[i].size) {
            put(at, stores[i].opcode, start + done, 4);
            put_number(at, UINT64_MAX, stores[i].size == 1 ? 1 : 4);
        }
    }
}

/* Does what line_use_access does for a hit within one line, if the event's latest Access is still right. */
static void put_data_hit(Cursor *at, const LineUse *use, const Segment *segment, const Probe *probe,
                         ProbeSite *site) {
    if (probe->word == WORD_NONE)
        put(at, "\x48\xba", probe->offset, 8); /* mov rdx, N */
    else
        put_recorded_address(at, probe);
    put_bytes(at, "\x89\xd7"); /* mov edi, edx */
    test_address(at, use->cache, probe);
    site->failed = *at;
    test_datum(at, probe->first_event);
    site->other_datum = *at;
    put_used_bytes(at, use, segment->events[probe->first_event].size);
}

static ProbeSite put_probe(Cursor *at, const Compiler *compiler, const Segment *segment, const Probe *probe) {
    ProbeSite site = {0};
    if (compiler->line_use && segment->events[probe->first_event].kind == EVENT_DATA && probe->room) {
        put_data_hit(at, compiler->line_use, segment, probe, &site);
    } else if (probe->word == WORD_NONE && probe->room) {
        test_fixed_line(at, compiler->data, probe);
        site.failed = *at;
    } else {
        put_recorded_address(at, probe);
        test_address(at, compiler->data, probe);
        site.failed = *at;
    }
    put(at, "\x49\x89\x6c\x0f", offsetof(Way, last_use), 1); /* mov [r15 + rcx + N], rbp */
    put_bytes(at, "\x48\xff\xc5");                           /* inc rbp */
    site.next = *at;
    return site;
}

static void put_failure(Cursor *at, const Probe *probe, ProbeSite site, bool has_data) {
    aim(site.failed, *at);
    if (site.other_datum)
        aim(site.other_datum, *at);
    put(at, "\xbe", offsetof(Segment, events) + probe->first_event * sizeof(Event), 4); /* mov esi, N */
    put(at, "\xba", probe->event_count, 4);                                             /* mov edx, N */
    put_bytes(at, "\x41\xff\xd5");                                                      /* call r13 */
    put(at, "\x48\x83\xc5", COMPILER_HANDLER_TICKS, 1);                                 /* add rbp, N */
    if (has_data)
        put_use_registers(at);
    put(at, "\xe9", 0, 4); /* jmp */
    aim(*at, site.next);
}

/* Leaves the address of the Running in rax, and gives the end of the jump that another context takes. */
static Cursor put_context_test(Cursor *at, const Tracking *tracking) {
    _Static_assert(offsetof(Running, context) == 0, "the code has no offset for it");
    put_address_in_rax(at, (uintptr_t)tracking->running);
    put_bytes(at, "\x48\x8b\x08");                          /* mov rcx, [rax] */
    put(at, "\x49\x3b\x4e", offsetof(Segment, context), 1); /* cmp rcx, [r14 + N] */
    put(at, "\x0f\x85", 0, 4);                              /* jne */
    return *at;
}

static void put_context_change(Cursor *at, const Tracking *tracking, Cursor test_end) {
    aim(test_end, *at);
    put_bytes(at, "\x4c\x89\xf7"); /* mov rdi, r14 */
    put_address_in_rax(at, (uintptr_t)tracking->enter);
    put_bytes(at, "\xff\xd0"); /* call rax */
    put_address_in_rax(at, (uintptr_t)tracking->running);
    put(at, "\xe9", 0, 4); /* jmp */
    aim(*at, test_end);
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
    put_address_in_rax(at, (uintptr_t)tracking->running);
    put(at, "\x4c\x89\x70", offsetof(Running, from), 1); /* mov [rax + N], r14 */
    if (segment->ending >= ENDING_INDIRECT_JUMP) {
        put_shortest(at, "\x48\x8b\x53", "\x48\x8b\x93",
                     (uint64_t)segment->stack_word * sizeof(uint64_t)); /* mov rdx, [rbx + N] */
        put(at, "\x48\x89\x50", offsetof(Running, stack_pointer), 1);   /* mov [rax + N], rdx */
    }
    if (segment->ending >= ENDING_CALL)
        put(at, "\x48\xc7", 0, 5); /* mov qword [rax], 0 */
}

static void put_segment(Cursor *at, const Compiler *compiler, const Segment *segment) {
    Probes plan;
    ProbeSite sites[sizeof plan.probes / sizeof *plan.probes];
    probes_plan(&plan, segment, compiler->instructions, compiler->data, compiler->line_use);

    Cursor test_end = put_context_test(at, &compiler->tracking);
    if (compiler->tracking.keeps_totals)
        put_totals(at, segment);
    put(at, "\x49\xff\x46", offsetof(Segment, runs), 1); /* inc qword [r14 + N] */
    put(at, "\x0f\x18\x8b", PREFETCH_BYTES, 4);          /* prefetcht0 [rbx + N] */
    bool has_accesses = false;
    for (size_t i = 0; compiler->line_use && i < segment->event_count; i++)
        has_accesses |=
            segment->events[i].kind == EVENT_DATA || segment->events[i].kind == EVENT_GUARDED_DATA;
    Cursor use_test_end = has_accesses ? put_begin_run(at) : NULL;
    for (size_t i = 0; i < plan.count; i++)
        sites[i] = put_probe(at, compiler, segment, &plan.probes[i]);
    if (segment->ending != ENDING_NONE)
        put_ending(at, &compiler->tracking, segment);
    put_shortest(at, "\x48\x83\xc3", "\x48\x81\xc3",
                 segment->record_words * sizeof(uint64_t)); /* add rbx, N */
    put_bytes(at, "\x4c\x8b\x33");                          /* mov r14, [rbx] */
    put_bytes(at, "\x41\xff\x26");                          /* jmp [r14] */
    put_context_change(at, &compiler->tracking, test_end);
    for (size_t i = 0; i < plan.count; i++)
        put_failure(at, &plan.probes[i], sites[i], use_test_end);
    if (use_test_end)
        put_stale_data(at, segment, use_test_end);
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

void compiler_warm(Compiler *compiler, Segment *segment) {
    if (++segment->heat < RUNS_BEFORE_COMPILING)
        return;
    if (compiler->code_size - compiler->code_used < MAX_SEGMENT_BYTES)
        drop_all_code(compiler);
    Cursor at = compiler->code + compiler->code_used;
    segment->code = at;
    segment->heat = 0;
    compiler->owners[compiler->owner_count++] = segment;
    put_segment(&at, compiler, segment);
    compiler->code_used =
        ((size_t)(at - compiler->code) + CODE_ALIGNMENT - 1) / CODE_ALIGNMENT * CODE_ALIGNMENT;
}

ReplayPosition compiler_run(const Compiler *compiler, ReplayPosition position) {
    WayStore *store = compiler->data->store;
    return compiler_enter(position.record, position.now, store->hints, store->ways, compiler->handler,
                          compiler->context);
}

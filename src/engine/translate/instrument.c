#include "engine/translate/instrument.h"

#include "engine/control/google_benchmark.h"
#include "engine/count/unwind.h"
#include "engine/heap/watch.h"
#include "engine/options.h"
#include "engine/simulate/branches.h"
#include "engine/simulate/trace.h"
#include "engine/system/ir.h"
#include "engine/translate/codegen.h"
#include "engine/translate/functions.h"
#include "engine/translate/scopes.h"
#include "engine/translate/segments.h"
#include "engine/translate/shortcuts.h"

#include <pub_tool_guest.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_machine.h>

/* Cachegrind counts in batches of at most this many instructions and accesses, and a fault loses the
 * unfinished batch. Committing records at the same points gives the same counts after a crash. */
enum { BATCH_SIZE = 16 };
_Static_assert(BATCH_SIZE + 1 == SEGMENT_MAX_EVENTS, "a guarded access joins the batch that it ends");

/* A value as a constant distance from a temporary, or from zero if the base is IRTemp_INVALID. Addresses with
 * one base need one word of the trace between them. */
typedef struct {
    IRTemp base;
    UInt word; /* where this temporary itself is recorded, or 0 */
    ULong offset;
} Origin;

typedef struct {
    IRSB *out;
    SegmentDraft draft;
    Segment *segment; /* the draft's */
    Span span;        /* that holds the last instruction */
    bool has_code;    /* what precedes the first instruction is Valgrind's own */
    bool after_call;  /* the last instruction was a call, and the block may go on in its target */
    Int count_at;     /* without simulation, the statement that will count the draft */
    IRExpr *outcome;  /* without simulation, that of the draft's branch */
    bool has_loaded_stack;
    AllocatorEntry allocator_entry;

    /* The rest is for simulation. */
    UInt batched;
    UInt header_word; /* of the draft's record, numbered from the block's first word */
    UInt next_word;
    Origin *origins;         /* by temporary */
    const IRExpr *last_read; /* its address, while a write could still join it */
    Int last_read_size;
} Walk;

static IRExpr *assign(Walk *walk, IRExpr *value) {
    return ir_assign(walk->out, Ity_I64, value);
}

static UInt record_value(Walk *walk, IRExpr *atom) {
    addStmtToIRSB(walk->out, codegen_record(walk->next_word, atom));
    return walk->next_word++;
}

static int16_t word_in_record(const Walk *walk, UInt word) {
    return (int16_t)((Int)word - (Int)walk->header_word);
}

static void record_segment(Walk *walk) {
    if (walk->segment->ending >= ENDING_INDIRECT_JUMP) {
        IRExpr *stack_pointer = assign(walk, IRExpr_Get(offsetof(VexGuestArchState, guest_RSP), Ity_I64));
        walk->segment->stack_word = word_in_record(walk, record_value(walk, stack_pointer));
    }
    tl_assert(walk->next_word <= TRACE_MAX_BLOCK_WORDS);
    walk->segment->record_words = (uint8_t)(walk->next_word - walk->header_word);
    Addr segment = (Addr)segments_keep(&walk->draft);
    addStmtToIRSB(walk->out, codegen_record(walk->header_word, codegen_constant(segment)));
    walk->header_word = walk->next_word++;
}

static void call_helper(Walk *walk, void (*function)(void), IRExpr **arguments) {
    void *helper = VG_(fnptr_to_fnentry)((void *)(Addr)function);
    addStmtToIRSB(walk->out, IRStmt_Dirty(unsafeIRDirty_0_N(0, "helper", helper, arguments)));
}

static void reserve_count(Walk *walk) {
    walk->count_at = walk->out->stmts_used;
    if (!options.simulates)
        addStmtToIRSB(walk->out, IRStmt_NoOp());
}

static void count_segment(Walk *walk) {
    const Segment *segment = segments_keep(&walk->draft);
    if (segment_count(segment, COLUMN_INSTRUCTIONS) > 0 || segment->event_count)
        walk->out->stmts[walk->count_at] = codegen_count(segment);
    if (segment->event_count)
        call_helper(walk, (void (*)(void))branches_predict,
                    mkIRExprVec_2(codegen_constant((Addr)segment), walk->outcome));
    if (segment->ending != ENDING_NONE)
        addStmtToIRSB(walk->out, codegen_ending(segment));
}

static void end_segment(Walk *walk, Ending ending) {
    Segment *segment = walk->segment;
    /* Without simulation, a stub leaves the call to it under way. */
    if (!options.follows_calls || (!options.simulates && segment->function->traits & FUNCTION_IS_STUB))
        ending = ENDING_NONE;
    if (segment->instruction_count == 0 && ending == ENDING_NONE)
        return;
    segment_draft_continue(&walk->draft);
    segment->ending = (uint8_t)ending;
    if (options.inlined)
        segment->inlined = scopes_find_inlined(segment->function->object, walk->draft.last_address).inlined;
    (options.simulates ? record_segment : count_segment)(walk);
    segment_draft_restart(&walk->draft);
}

static void end_batch(Walk *walk, Ending ending) {
    UInt first_word = walk->header_word;
    end_segment(walk, ending);
    if (options.simulates && (walk->batched > 0 || walk->header_word != first_word))
        addStmtToIRSB(walk->out, codegen_commit(walk->header_word));
    walk->batched = 0;
    walk->last_read = NULL;
}

static void begin_event(Walk *walk) {
    if (walk->batched == BATCH_SIZE)
        end_batch(walk, ENDING_NONE);
    walk->batched++;
    walk->last_read = NULL;
}

static bool is_entry(const Span *span, Addr address) {
    return (span->has_entry && address == span->start) || scopes_find_resolved(address);
}

/* Without simulation, code that runs on into the next function still counts for the first. */
static void place_instruction(Walk *walk, Addr address) {
    Segment *segment = walk->segment;
    bool moves = !walk->has_code || (options.simulates && !span_holds(&walk->span, address));
    Span span = moves ? functions_find(address) : walk->span;
    uint32_t scopes = options.scoped ? scopes_find_inlined(span.function->object, address).scopes : 0;
    if (walk->after_call && options.follows_calls)
        end_segment(walk, ENDING_CALL);
    else if (walk->has_code && span.function != segment->function)
        end_segment(walk, ENDING_JUMP);
    else if (walk->has_code && scopes != segment->scopes)
        end_segment(walk, ENDING_NONE);
    walk->span = span;
    walk->has_code = true;
    walk->after_call = false;
    if (segment->instruction_count > 0)
        return;
    CodeRange scope = scopes_find_function(span.function->object, address);
    segment->function = span.function;
    segment->scopes = scopes;
    segment->opens = (scope.is_resolver ? 0 : scope.scopes) | scopes_find_resolved(address);
    segment->is_entry = is_entry(&span, address);
    if (segment->is_entry)
        google_benchmark_instrument(walk->out, span.function->traits);
    reserve_count(walk);
}

static void add_instruction(Walk *walk, Addr address, UInt size) {
    if (options.simulates && walk->batched == BATCH_SIZE && !walk->after_call)
        end_batch(walk, ENDING_NONE);
    place_instruction(walk, address);
    if (options.simulates)
        begin_event(walk);
    /* VEX gives no size to an instruction that it cannot decode. */
    segment_draft_add_instruction(&walk->draft, address, (uint16_t)(size > 0 ? size : 1));
}

static Origin origin_of(const Walk *walk, const IRExpr *atom) {
    if (atom->tag == Iex_Const)
        return (Origin){.base = IRTemp_INVALID, .offset = atom->Iex.Const.con->Ico.U64};
    return walk->origins[atom->Iex.RdTmp.tmp];
}

static void note_origin(Walk *walk, IRTemp temporary, const IRExpr *value) {
    if (value->tag != Iex_Binop || value->Iex.Binop.arg2->tag != Iex_Const)
        return;
    IROp operation = value->Iex.Binop.op;
    if (operation != Iop_Add64 && operation != Iop_Sub64)
        return;
    Origin origin = origin_of(walk, value->Iex.Binop.arg1);
    ULong step = value->Iex.Binop.arg2->Iex.Const.con->Ico.U64;
    walk->origins[temporary].base = origin.base;
    walk->origins[temporary].offset = operation == Iop_Add64 ? origin.offset + step : origin.offset - step;
}

static UInt record_base(Walk *walk, IRTemp base) {
    if (base == IRTemp_INVALID)
        return walk->header_word + WORD_NONE;
    if (walk->origins[base].word == 0)
        walk->origins[base].word = record_value(walk, IRExpr_RdTmp(base));
    return walk->origins[base].word;
}

static Event describe_access(const Walk *walk, DumpColumn column, UInt word, Int size) {
    return (Event){
        .word = word_in_record(walk, word),
        .column = (uint8_t)column,
        .size = (uint16_t)size,
        .kind = EVENT_DATA,
    };
}

static void add_access(Walk *walk, DumpColumn column, const IRExpr *address, Int size) {
    begin_event(walk);
    Origin origin = origin_of(walk, address);
    Event event = describe_access(walk, column, record_base(walk, origin.base), size);
    event.offset = origin.offset;
    segment_draft_add_event(&walk->draft, event);
}

static void add_read(Walk *walk, const IRExpr *address, Int size) {
    add_access(walk, COLUMN_READS, address, size);
    walk->last_read = address;
    walk->last_read_size = size;
}

/* Writing back what the instruction has just read cannot miss, and is not counted. */
static void add_write(Walk *walk, const IRExpr *address, Int size) {
    if (walk->last_read && walk->last_read_size == size && eqIRAtom(walk->last_read, address))
        walk->last_read = NULL;
    else
        add_access(walk, COLUMN_WRITES, address, size);
}

/* Cachegrind counts a guarded access at once, with all that came before it. */
static void add_guarded(Walk *walk, DumpColumn column, IRExpr *guard, IRExpr *address, Int size) {
    IRExpr *chosen = assign(walk, IRExpr_ITE(guard, address, codegen_constant(ADDRESS_SKIPPED)));
    Event event = describe_access(walk, column, record_value(walk, chosen), size);
    event.kind = EVENT_GUARDED_DATA;
    segment_draft_add_event(&walk->draft, event);
    walk->batched++;
    end_batch(walk, ENDING_NONE);
}

static Int size_of(const Walk *walk, const IRExpr *value) {
    return sizeofIRType(typeOfIRExpr(walk->out->tyenv, value));
}

static void add_guarded_load(Walk *walk, const IRLoadG *load) {
    IRType widened = Ity_INVALID;
    IRType loaded = Ity_INVALID;
    typeOfIRLoadGOp(load->cvt, &widened, &loaded);
    add_guarded(walk, COLUMN_READS, load->guard, load->addr, sizeofIRType(loaded));
}

static void add_helper_effects(Walk *walk, const IRDirty *call) {
    Int longest = (Int)options_shortest_line();
    Int size = call->mSize < longest ? call->mSize : longest;
    if (call->mFx == Ifx_Read || call->mFx == Ifx_Modify)
        add_read(walk, call->mAddr, size);
    if (call->mFx == Ifx_Write || call->mFx == Ifx_Modify)
        add_write(walk, call->mAddr, size);
}

static void add_compare_and_swap(Walk *walk, const IRCAS *swap) {
    Int size = size_of(walk, swap->dataLo) * (swap->dataHi ? 2 : 1);
    add_read(walk, swap->addr, size);
    add_write(walk, swap->addr, size);
}

static void add_memory_effects(Walk *walk, const IRStmt *statement) {
    switch (statement->tag) {
    case Ist_WrTmp: {
        const IRExpr *value = statement->Ist.WrTmp.data;
        if (value->tag == Iex_Load)
            add_read(walk, value->Iex.Load.addr, sizeofIRType(value->Iex.Load.ty));
        else
            note_origin(walk, statement->Ist.WrTmp.tmp, value);
        break;
    }
    case Ist_Store:
        add_write(walk, statement->Ist.Store.addr, size_of(walk, statement->Ist.Store.data));
        break;
    case Ist_LoadG:
        add_guarded_load(walk, statement->Ist.LoadG.details);
        break;
    case Ist_StoreG: {
        const IRStoreG *store = statement->Ist.StoreG.details;
        add_guarded(walk, COLUMN_WRITES, store->guard, store->addr, size_of(walk, store->data));
        break;
    }
    case Ist_Dirty:
        add_helper_effects(walk, statement->Ist.Dirty.details);
        break;
    case Ist_CAS:
        add_compare_and_swap(walk, statement->Ist.CAS.details);
        break;
    default:
        break;
    }
}

static Origin *new_origins(const IRSB *in) {
    IRTemp count = (IRTemp)in->tyenv->types_used;
    Origin *origins = LibVEX_Alloc(count * sizeof *origins);
    for (IRTemp temporary = 0; temporary < count; temporary++)
        origins[temporary] = (Origin){.base = temporary};
    return origins;
}

static void add_branch(Walk *walk, EventKind kind, IRExpr *outcome) {
    begin_event(walk);
    if (!options.simulates && walk->segment->instruction_count == 0)
        reserve_count(walk);
    walk->outcome = outcome;
    segment_draft_add_event(
        &walk->draft,
        (Event){.offset = walk->draft.last_address,
                .word = (int16_t)(options.simulates ? word_in_record(walk, record_value(walk, outcome))
                                                    : WORD_NONE),
                .kind = (uint8_t)kind,
                .column = kind == EVENT_BRANCH ? COLUMN_BRANCHES : COLUMN_INDIRECT_BRANCHES});
}

static Ending ending_of_jump(const Walk *walk, Addr target) {
    return span_holds(&walk->span, target) ? ENDING_NONE : ENDING_JUMP;
}

static void add_exit(Walk *walk, const IRStmt *exit) {
    IRJumpKind kind = exit->Ist.Exit.jk;
    Addr target = exit->Ist.Exit.dst->Ico.U64;
    bool is_branch = kind == Ijk_Boring || kind == Ijk_Call || kind == Ijk_Ret;
    if (options.branch_sim && is_branch) {
        IRExpr *taken = assign(walk, IRExpr_Unop(Iop_1Uto64, exit->Ist.Exit.guard));
        /* VEX may turn a branch round, so that it leaves the block for the next instruction. */
        if (target == walk->segment->end)
            taken = assign(walk, IRExpr_Binop(Iop_Xor64, taken, codegen_constant(1)));
        add_branch(walk, EVENT_BRANCH, taken);
    }
    end_batch(walk, is_branch ? ending_of_jump(walk, target) : ENDING_NONE);
}

static void watch_resolver(Walk *walk) {
    CodeRange scope = scopes_find_function(walk->segment->function->object, walk->draft.last_address);
    if (!scope.is_resolver)
        return;
    IRExpr *result = assign(walk, IRExpr_Get(offsetof(VexGuestArchState, guest_RAX), Ity_I64));
    call_helper(walk, (void (*)(void))scopes_add_resolved,
                mkIRExprVec_2(result, codegen_constant(scope.scopes)));
}

/* As trace_post, which generated code cannot call while its block has records to write. */
static void post(Walk *walk, Command *command, IRExpr *argument) {
    IRExpr *unused = codegen_constant(0);
    if (!options.simulates) {
        call_helper(walk, (void (*)(void))trace_post,
                    mkIRExprVec_3(codegen_constant((Addr)command), argument, unused));
        return;
    }
    /* The command takes the place of the draft's record, which must have no words yet. */
    if (walk->next_word != walk->header_word + 1)
        end_segment(walk, ENDING_NONE);
    addStmtToIRSB(walk->out, codegen_record(walk->header_word, codegen_constant(simulator_command_mark())));
    record_value(walk, codegen_constant((Addr)command));
    record_value(walk, argument);
    record_value(walk, unused);
    walk->header_word = walk->next_word++;
}

static bool take_heap_marker(Walk *walk, const IRStmt *statement) {
    AllocatorEntry *entry = &walk->allocator_entry;
    if (!options.heap || !watch_take_marker(entry, statement, walk->out))
        return false;
    if (entry->command)
        post(walk, entry->command, entry->values[ENTRY_POINTER]);
    return true;
}

/* Traces the value that a statement gives the stack pointer. Compilers take it from the frame, or from a
 * register that calls preserve. */
static bool loads_stack(const IRSB *in, Int at) {
    const IRExpr *value = in->stmts[at]->Ist.Put.data;
    for (;;) {
        if (value->tag == Iex_Binop)
            value = value->Iex.Binop.arg1;
        else if (value->tag == Iex_Load)
            value = value->Iex.Load.addr;
        else if (value->tag != Iex_RdTmp || at-- == 0)
            break;
        else if (in->stmts[at]->tag == Ist_WrTmp && in->stmts[at]->Ist.WrTmp.tmp == value->Iex.RdTmp.tmp)
            value = in->stmts[at]->Ist.WrTmp.data;
    }
    if (value->tag != Iex_Get)
        return value->tag == Iex_Const;
    size_t offset = (size_t)value->Iex.Get.offset;
    return offset < offsetof(VexGuestArchState, guest_RBX) ||
           (offset > offsetof(VexGuestArchState, guest_RBP) &&
            offset < offsetof(VexGuestArchState, guest_R12));
}

/* The block's later values of the stack pointer derive from the one that it loaded. */
static void move_stack(Walk *walk, const IRSB *in, Int at) {
    walk->segment->moves_stack = true;
    if (!walk->has_loaded_stack)
        walk->has_loaded_stack = walk->segment->loads_stack = loads_stack(in, at);
}

static void end_block(Walk *walk, const IRSB *in) {
    bool is_indirect = in->next->tag != Iex_Const;
    if (options.follows_calls && is_indirect && walk->segment->function->traits & FUNCTION_RUNS_GOROUTINE)
        post(walk, unwind_announce_goroutine,
             assign(walk, IRExpr_Get(offsetof(VexGuestArchState, guest_R14), Ity_I64)));
    if (options.branch_sim && is_indirect && (in->jumpkind == Ijk_Boring || in->jumpkind == Ijk_Call))
        add_branch(walk, EVENT_INDIRECT_BRANCH, in->next);
    if (in->jumpkind == Ijk_Ret)
        watch_resolver(walk);
    end_batch(walk, in->jumpkind == Ijk_Ret    ? ENDING_RETURN
                    : in->jumpkind == Ijk_Call ? ENDING_CALL
                    : is_indirect              ? ENDING_INDIRECT_JUMP
                    : in->jumpkind == Ijk_Sys_syscall
                        ? ENDING_JUMP
                        : ending_of_jump(walk, in->next->Iex.Const.con->Ico.U64));
    if (options.heap && is_indirect && in->jumpkind != Ijk_Call)
        watch_add_exit(walk->out);
}

IRSB *instrument_block(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
                       const VexGuestExtents *code, const VexArchInfo *host, IRType guest_word,
                       IRType host_word) {
    (void)closure, (void)layout, (void)code, (void)host;
    tl_assert(guest_word == Ity_I64 && host_word == Ity_I64);
    Walk walk = {.out = deepCopyIRSBExceptStmts(in),
                 .segment = LibVEX_Alloc(segment_size(SEGMENT_MAX_EVENTS, SEGMENT_MAX_INSTRUCTIONS)),
                 .next_word = 1,
                 .origins = options.cache_sim ? new_origins(in) : NULL};
    segment_draft_init(&walk.draft, walk.segment, options.cache_sim ? options.caches[LEVEL_I1].line_size : 0);
    codegen_start_block();
    for (Int i = 0; i < in->stmts_used; i++) {
        IRStmt *statement = in->stmts[i];
        if (take_heap_marker(&walk, statement))
            continue;
        if (statement->tag == Ist_IMark)
            add_instruction(&walk, statement->Ist.IMark.addr, statement->Ist.IMark.len);
        else if (statement->tag == Ist_Put &&
                 statement->Ist.Put.offset == offsetof(VexGuestArchState, guest_RSP))
            move_stack(&walk, in, i);
        else if (statement->tag == Ist_AbiHint)
            walk.after_call = true;
        else if (statement->tag == Ist_Exit && walk.has_code)
            add_exit(&walk, statement);
        else if (walk.origins && walk.has_code)
            add_memory_effects(&walk, statement);
        if (statement->tag != Ist_NoOp && statement->tag != Ist_AbiHint)
            addStmtToIRSB(walk.out, statement);
    }
    if (walk.has_code)
        end_block(&walk, in);
    shortcuts_skip_optimiser = true;
    return walk.out;
}

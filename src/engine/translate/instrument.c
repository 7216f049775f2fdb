#include "engine/translate/instrument.h"

#include "engine/options.h"
#include "engine/simulate/trace.h"
#include "engine/translate/blocks.h"
#include "engine/translate/codegen.h"
#include "engine/translate/lines.h"
#include "engine/translate/scalar_loads.h"
#include "engine/translate/shortcuts.h"

#include <pub_tool_libcassert.h>
#include <pub_tool_mallocfree.h>

/* Cachegrind counts in batches of at most this many instructions and accesses, and a fault loses the
 * unfinished batch. Ending segments at the same points gives the same counts after a crash. */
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
    Segment *segments;
    SegmentDraft *draft;
    UInt batched;
    UInt header_word; /* of the draft's record, numbered from the block's first word */
    UInt next_word;
    Origin *origins; /* by temporary */
    Line *line;
    const IRExpr *last_read; /* its address, while a write could still join it */
    Int last_read_size;
} Walk;

static void end_segment(Walk *walk) {
    if (walk->batched == 0)
        return;
    Segment *segment = VG_(malloc)("cprof.segment", segment_draft_size(walk->draft));
    segment_draft_finish(walk->draft, segment, (uint8_t)(walk->next_word - walk->header_word));
    segment->next = walk->segments;
    walk->segments = segment;
    if (options.simulate_caches) {
        tl_assert(walk->next_word <= TRACE_MAX_BLOCK_WORDS);
        addStmtToIRSB(walk->out, codegen_record(walk->header_word, codegen_constant((Addr)segment)));
        addStmtToIRSB(walk->out, codegen_commit(walk->next_word));
    } else {
        addStmtToIRSB(walk->out, codegen_count(&segment->runs));
    }
    walk->header_word = walk->next_word++;
    walk->batched = 0;
    walk->last_read = NULL;
}

static void begin_event(Walk *walk) {
    if (walk->batched == BATCH_SIZE)
        end_segment(walk);
    walk->batched++;
    walk->last_read = NULL;
}

static void add_instruction(Walk *walk, Addr address, UInt size) {
    begin_event(walk);
    walk->line = lines_find(address);
    /* VEX gives no size to an instruction that it cannot decode. */
    segment_draft_add_instruction(walk->draft, address, (uint16_t)(size > 0 ? size : 1),
                                  &walk->line->costs[ACCESS_FETCH]);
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

static UInt record_temporary(Walk *walk, IRTemp temporary) {
    addStmtToIRSB(walk->out, codegen_record(walk->next_word, IRExpr_RdTmp(temporary)));
    return walk->next_word++;
}

static UInt record_base(Walk *walk, IRTemp base) {
    if (base == IRTemp_INVALID)
        return walk->header_word + WORD_NONE;
    if (walk->origins[base].word == 0)
        walk->origins[base].word = record_temporary(walk, base);
    return walk->origins[base].word;
}

static Event describe_access(const Walk *walk, AccessKind kind, UInt word, Int size) {
    return (Event){
        .costs = &walk->line->costs[kind],
        .word = (int16_t)((Int)word - (Int)walk->header_word),
        .size = (uint16_t)size,
        .kind = EVENT_DATA,
    };
}

static void add_access(Walk *walk, AccessKind kind, const IRExpr *address, Int size) {
    begin_event(walk);
    Origin origin = origin_of(walk, address);
    Event event = describe_access(walk, kind, record_base(walk, origin.base), size);
    event.offset = origin.offset;
    segment_draft_add_data(walk->draft, event);
}

static void add_read(Walk *walk, const IRExpr *address, Int size) {
    add_access(walk, ACCESS_READ, address, size);
    walk->last_read = address;
    walk->last_read_size = size;
}

/* Writing back what the instruction has just read cannot miss, and is not counted. */
static void add_write(Walk *walk, const IRExpr *address, Int size) {
    if (walk->last_read && walk->last_read_size == size && eqIRAtom(walk->last_read, address))
        walk->last_read = NULL;
    else
        add_access(walk, ACCESS_WRITE, address, size);
}

/* Cachegrind counts a guarded access at once, with all that came before it. */
static void add_guarded(Walk *walk, AccessKind kind, IRExpr *guard, IRExpr *address, Int size) {
    IRTemp chosen = newIRTemp(walk->out->tyenv, Ity_I64);
    addStmtToIRSB(walk->out,
                  IRStmt_WrTmp(chosen, IRExpr_ITE(guard, address, codegen_constant(ADDRESS_SKIPPED))));
    Event event = describe_access(walk, kind, record_temporary(walk, chosen), size);
    event.kind = EVENT_GUARDED_DATA;
    segment_draft_add_data(walk->draft, event);
    walk->batched++;
    end_segment(walk);
}

static Int size_of(const Walk *walk, const IRExpr *value) {
    return sizeofIRType(typeOfIRExpr(walk->out->tyenv, value));
}

static void add_guarded_load(Walk *walk, const IRLoadG *load) {
    IRType widened = Ity_INVALID;
    IRType loaded = Ity_INVALID;
    typeOfIRLoadGOp(load->cvt, &widened, &loaded);
    add_guarded(walk, ACCESS_READ, load->guard, load->addr, sizeofIRType(loaded));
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
        add_guarded(walk, ACCESS_WRITE, store->guard, store->addr, size_of(walk, store->data));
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

IRSB *instrument_block(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
                       const VexGuestExtents *code, const VexArchInfo *host, IRType guest_word,
                       IRType host_word) {
    (void)layout, (void)host;
    tl_assert(guest_word == Ity_I64 && host_word == Ity_I64);
    SegmentDraft draft;
    segment_draft_init(&draft, options.simulate_caches ? options.caches[LEVEL_I1].line_size : 0);
    Walk walk = {.out = deepCopyIRSBExceptStmts(in), .draft = &draft, .next_word = 1};
    if (options.simulate_caches)
        walk.origins = new_origins(in);
    lines_forget_recent();
    scalar_loads_forward(in);
    for (Int i = 0; i < in->stmts_used; i++) {
        IRStmt *statement = in->stmts[i];
        /* What precedes the first instruction is Valgrind's own, such as its check for changed code. */
        if (statement->tag == Ist_IMark)
            add_instruction(&walk, statement->Ist.IMark.addr, statement->Ist.IMark.len);
        else if (statement->tag == Ist_Exit)
            end_segment(&walk);
        else if (walk.origins && walk.line)
            add_memory_effects(&walk, statement);
        if (statement->tag != Ist_NoOp)
            addStmtToIRSB(walk.out, statement);
    }
    end_segment(&walk);
    blocks_add(closure->nraddr, code, walk.segments);
    shortcuts_skip_optimiser = true;
    return walk.out;
}

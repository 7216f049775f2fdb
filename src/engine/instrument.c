#include "instrument.h"

#include "blocks.h"
#include "codegen.h"
#include "lines.h"
#include "options.h"

#include <pub_tool_libcassert.h>

/* Cachegrind counts in batches of at most this many instructions and accesses, and a fault loses the
 * unfinished batch. Committing at the same points gives the same counts after a crash. */
enum { BATCH_SIZE = 16 };

/* A value as a constant distance from a temporary. Addresses with one base need one word of the record. */
typedef struct {
    IRTemp base;
    UInt word; /* where this temporary itself is recorded, or 0 */
    ULong offset;
} Origin;

typedef struct {
    IRSB *out;
    BlockDraft *draft;
    Origin *origins; /* by temporary, with one more for the number zero */
    IRTemp zero;
    Line *line;
    Addr last_fetched_line;
    UInt uncommitted;
    const IRExpr *last_read; /* its address, while a write could still join it */
    Int last_read_size;
} Walk;

static UInt claim(uint16_t *count) {
    tl_assert(*count < BLOCK_MAX_ITEMS);
    return (*count)++;
}

static void commit(Walk *walk) {
    if (walk->uncommitted == 0)
        return;
    BlockDraft *draft = walk->draft;
    UInt index = claim(&draft->commit_count);
    draft->commits[index] = (Commit){
        .fetch_count = draft->fetch_count,
        .access_count = draft->access_count,
        .stretch_count = draft->stretch_count,
    };
    addStmtToIRSB(walk->out, codegen_commit(index));
    walk->uncommitted = 0;
    walk->last_read = NULL;
}

static void begin_event(Walk *walk) {
    if (walk->uncommitted == BATCH_SIZE)
        commit(walk);
    walk->uncommitted++;
    walk->last_read = NULL;
}

static void add_to_stretch(BlockDraft *draft, Costs *costs) {
    UInt committed = draft->commit_count > 0 ? draft->commits[draft->commit_count - 1].stretch_count : 0;
    if (draft->stretch_count == committed || draft->stretches[draft->stretch_count - 1].costs != costs)
        draft->stretches[claim(&draft->stretch_count)] = (Stretch){.costs = costs};
    draft->stretches[draft->stretch_count - 1].instructions++;
}

static void add_fetch(Walk *walk, Addr address, UInt size) {
    Addr line_mask = ~(Addr)(options.caches[LEVEL_I1].line_size - 1);
    Addr first_line = address & line_mask;
    Addr last_line = (address + size - 1) & line_mask;
    bool starts_in_last_fetched = first_line == walk->last_fetched_line;
    walk->last_fetched_line = last_line;
    if (starts_in_last_fetched && first_line == last_line)
        return;
    walk->draft->fetches[claim(&walk->draft->fetch_count)] = (Fetch){
        .address = address,
        .costs = &walk->line->costs[ACCESS_FETCH],
        .accesses_before = walk->draft->access_count,
        .size = (uint8_t)size,
        .bytes_known_to_hit = starts_in_last_fetched ? (uint8_t)(last_line - address) : 0,
    };
}

static void add_instruction(Walk *walk, Addr address, UInt size) {
    begin_event(walk);
    walk->line = lines_find(address);
    add_to_stretch(walk->draft, &walk->line->costs[ACCESS_FETCH]);
    /* VEX gives no size to an instruction that it cannot decode. */
    if (options.simulate_caches)
        add_fetch(walk, address, size > 0 ? size : 1);
}

static Origin origin_of(const Walk *walk, const IRExpr *atom) {
    if (atom->tag == Iex_Const)
        return (Origin){.base = walk->zero, .offset = atom->Iex.Const.con->Ico.U64};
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

static UInt record_value(Walk *walk, IRExpr *atom) {
    UInt word = claim(&walk->draft->record_words);
    addStmtToIRSB(walk->out, codegen_record(word, atom));
    return word;
}

static UInt record_base(Walk *walk, IRTemp base) {
    Origin *origin = &walk->origins[base];
    if (origin->word == 0)
        origin->word =
            record_value(walk, base == walk->zero ? IRExpr_Const(IRConst_U64(0)) : IRExpr_RdTmp(base));
    return origin->word;
}

static Access *append_access(Walk *walk, AccessKind kind, UInt word, Int size) {
    Access *access = &walk->draft->accesses[claim(&walk->draft->access_count)];
    *access = (Access){.costs = &walk->line->costs[kind], .word = (uint16_t)word, .size = (uint16_t)size};
    return access;
}

static void add_access(Walk *walk, AccessKind kind, const IRExpr *address, Int size) {
    begin_event(walk);
    Origin origin = origin_of(walk, address);
    append_access(walk, kind, record_base(walk, origin.base), size)->offset = origin.offset;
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

/* A guarded access is a batch of its own. */
static void add_guarded(Walk *walk, AccessKind kind, IRExpr *guard, IRExpr *address, Int size) {
    IRTemp chosen = newIRTemp(walk->out->tyenv, Ity_I64);
    IRExpr *skipped = IRExpr_Const(IRConst_U64(ACCESS_SKIPPED));
    addStmtToIRSB(walk->out, IRStmt_WrTmp(chosen, IRExpr_ITE(guard, address, skipped)));
    append_access(walk, kind, record_value(walk, IRExpr_RdTmp(chosen)), size)->guarded = true;
    walk->uncommitted++;
    commit(walk);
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

static Walk begin_walk(const IRSB *in) {
    static BlockDraft draft;
    draft.fetch_count = draft.access_count = draft.stretch_count = draft.commit_count = 0;
    draft.record_words = 1;

    Walk walk = {
        .out = deepCopyIRSBExceptStmts(in),
        .draft = &draft,
        .zero = (IRTemp)in->tyenv->types_used,
        .last_fetched_line = ~(Addr)0,
    };
    if (options.simulate_caches) {
        walk.origins = LibVEX_Alloc((walk.zero + 1) * sizeof(Origin));
        for (IRTemp temporary = 0; temporary <= walk.zero; temporary++)
            walk.origins[temporary] = (Origin){.base = temporary};
    }
    lines_forget_recent();
    return walk;
}

IRSB *instrument_block(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
                       const VexGuestExtents *code, const VexArchInfo *host, IRType guest_word,
                       IRType host_word) {
    (void)host;
    tl_assert(guest_word == Ity_I64 && host_word == Ity_I64);
    Walk walk = begin_walk(in);
    for (Int i = 0; i < in->stmts_used; i++) {
        IRStmt *statement = in->stmts[i];
        /* What precedes the first instruction is Valgrind's own, such as its check for changed code. */
        if (statement->tag == Ist_IMark)
            add_instruction(&walk, statement->Ist.IMark.addr, statement->Ist.IMark.len);
        else if (statement->tag == Ist_Exit)
            commit(&walk);
        else if (options.simulate_caches && walk.line)
            add_memory_effects(&walk, statement);
        if (statement->tag != Ist_NoOp)
            addStmtToIRSB(walk.out, statement);
    }
    commit(&walk);
    codegen_bind(blocks_add(closure->nraddr, code, walk.draft), walk.draft->record_words, layout);
    return walk.out;
}

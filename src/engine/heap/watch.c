#include "engine/heap/watch.h"

#include "engine/dump.h"
#include "engine/heap/allocators.h"
#include "engine/heap/blocks.h"
#include "engine/heap/unseen.h"
#include "engine/simulate/trace.h"
#include "engine/system/core.h"
#include "engine/system/ir.h"
#include "engine/translate/codegen.h"
#include "engine/translate/functions.h"

#include <pub_tool_guest.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_machine.h>
#include <pub_tool_vki.h>
#include <pub_tool_vkiscnums.h>

typedef struct {
    uint64_t stack_pointer; /* once it has returned; 0 while no call is pending */
    uint64_t return_address;
    const Function *function;
    uint64_t pointer;
    uint64_t size;
    bool only_shims; /* so far no allocator but Rust's shims was entered */
} PendingCall;

/* The calls at the start of the second shadow register area. Valgrind saves the area once it has told of a
 * signal, and restores it before it tells of the handler's end. */
typedef enum { CALL_CURRENT, CALL_INTERRUPTED, CALL_PLACES } CallPlace;

enum {
    SECOND_SHADOW_AREA = 2,
    PENDING_AT = SECOND_SHADOW_AREA * sizeof(VexGuestArchState),
    /* A marker writes to the rest of the area. VEX would drop one that a later one overwrites, so the entries
     * in a block take turns among several slots. */
    MARKERS_AT = PENDING_AT + CALL_PLACES * sizeof(PendingCall),
    SLOT_SIZE = ENTRY_VALUES * sizeof(uint64_t),
    SLOT_COUNT = (sizeof(VexGuestArchState) - CALL_PLACES * sizeof(PendingCall)) / SLOT_SIZE,
};

static PendingCall *pending_call(char *registers) {
    return (PendingCall *)(registers + PENDING_AT);
}

/* VEX may run a function's first instructions under a condition. Where that fails, the values are zeros. */
static void enter_allocator(char *registers, const Function *function, const uint64_t *stack_pointer,
                            uint64_t pointer, uint64_t size, uint64_t count) {
    PendingCall *call = pending_call(registers);
    if (!function)
        return;
    bool is_shim = function->allocator.is_rust_shim;
    if (call->stack_pointer) {
        call->only_shims &= is_shim;
        return;
    }
    if (function->allocator.kind == ALLOCATOR_FREE_ALL)
        dump_remark(REMARK_FREED_UNSEEN);
    if (__builtin_mul_overflow(size, count, &size))
        size = UINT64_MAX;
    *call = (PendingCall){(uintptr_t)(stack_pointer + 1), *stack_pointer, function, pointer, size, is_shim};
}

static void finish_call(const PendingCall *call, uint64_t result) {
    switch (call->function->allocator.kind) {
    case ALLOCATOR_NEW:
        if (call->only_shims && result)
            dump_remark(REMARK_RUST_ALLOCATOR);
        trace_post(blocks_allocate, result, call->size);
        break;
    case ALLOCATOR_STORE:
        if ((int)result == 0)
            trace_post(blocks_allocate, *(const uint64_t *)call->pointer, call->size);
        break;
    case ALLOCATOR_COPY:
        trace_post(blocks_allocate, result, result ? VG_(strlen)((const char *)result) + 1 : 0);
        break;
    case ALLOCATOR_RESIZE:
        trace_post(call->pointer ? blocks_end_resize : blocks_allocate, result, call->size);
        break;
    case ALLOCATOR_EXTEND:
        trace_post(blocks_end_resize, result >= call->size ? call->pointer : 0, call->size);
        break;
    default:
        break;
    }
}

/* An exception or a longjmp leaves the call too, but goes on elsewhere. */
static void leave_allocator(char *registers, uint64_t stack_pointer, uint64_t target, uint64_t result) {
    PendingCall *call = pending_call(registers);
    if (stack_pointer == call->stack_pointer && target == call->return_address)
        finish_call(call, result);
    call->stack_pointer = 0;
}

#define GET(name) IRExpr_Get(offsetof(VexGuestArchState, guest_##name), Ity_I64)

static IRExpr *argument(uint8_t place, uint64_t otherwise) {
    static const Int registers[] = {
        offsetof(VexGuestArchState, guest_RDI), offsetof(VexGuestArchState, guest_RSI),
        offsetof(VexGuestArchState, guest_RDX), offsetof(VexGuestArchState, guest_RCX)};
    return place ? IRExpr_Get(registers[place - 1], Ity_I64) : codegen_constant(otherwise);
}

/* By slot: what the latest markers there are for. */
static const Function *marked[SLOT_COUNT];

static void add_markers(IRSB *block, const Function *function) {
    static unsigned slot;
    slot = (slot + 1) % SLOT_COUNT;
    marked[slot] = function;
    const HeapOperation *allocator = &function->allocator;
    IRExpr *values[ENTRY_VALUES] = {
        [ENTRY_FUNCTION] = codegen_constant((Addr)function), [ENTRY_STACK_POINTER] = GET(RSP),
        [ENTRY_POINTER] = argument(allocator->pointer, 0),   [ENTRY_SIZE] = argument(allocator->size, 0),
        [ENTRY_COUNT] = argument(allocator->count, 1),
    };
    for (size_t i = 0; i < ENTRY_VALUES; i++)
        addStmtToIRSB(block,
                      IRStmt_Put((Int)(MARKERS_AT + slot * SLOT_SIZE + i * sizeof(uint64_t)), values[i]));
}

Decoded __wrap_disInstr_AMD64(IRSB *block, UWord code, UWord offset, Addr address, UWord architecture,
                              UWord host, UWord abi, UWord byte_order, UWord explains) {
    if (options.heap) {
        Span span = functions_find(address);
        if (span.start == address && span.function->allocator.kind)
            add_markers(block, span.function);
    }
    return __real_disInstr_AMD64(block, code, offset, address, architecture, host, abi, byte_order, explains);
}

/* Its first argument must be the registers. */
static IRDirty *new_call(const char *name, Addr helper, IRExpr **arguments) {
    return ir_call_on_registers(name, helper, arguments, PENDING_AT, sizeof(PendingCall));
}

bool watch_take_marker(AllocatorEntry *entry, const IRStmt *statement, IRSB *out) {
    entry->command = NULL;
    if (statement->tag != Ist_Put || statement->Ist.Put.offset < MARKERS_AT)
        return false;
    size_t offset = (size_t)(statement->Ist.Put.offset - MARKERS_AT);
    size_t value = offset % SLOT_SIZE / sizeof(uint64_t);
    IRExpr **values = entry->values;
    values[value] = statement->Ist.Put.data;
    if (value + 1 < ENTRY_VALUES)
        return true;
    AllocatorKind kind = marked[offset / SLOT_SIZE]->allocator.kind;
    if (kind == ALLOCATOR_FREE) {
        entry->command = blocks_free;
        return true;
    }
    if (kind == ALLOCATOR_RESIZE || kind == ALLOCATOR_EXTEND)
        entry->command = blocks_begin_resize;
    IRExpr **arguments = mkIRExprVec_6(IRExpr_GSPTR(), values[ENTRY_FUNCTION], values[ENTRY_STACK_POINTER],
                                       values[ENTRY_POINTER], values[ENTRY_SIZE], values[ENTRY_COUNT]);
    addStmtToIRSB(out, IRStmt_Dirty(new_call("enter_allocator", (Addr)enter_allocator, arguments)));
    return true;
}

void watch_add_exit(IRSB *out) {
    IRExpr *stack_pointer = ir_assign(out, Ity_I64, GET(RSP));
    IRExpr *pending = ir_assign(out, Ity_I64, IRExpr_Get(PENDING_AT, Ity_I64));
    /* Without a pending call this wraps round, and no stack pointer is above it. */
    IRExpr *highest_inside = ir_assign(out, Ity_I64, IRExpr_Binop(Iop_Sub64, pending, codegen_constant(1)));
    IRExpr *has_left = ir_assign(out, Ity_I1, IRExpr_Binop(Iop_CmpLT64U, highest_inside, stack_pointer));
    IRExpr *result = ir_assign(out, Ity_I64, GET(RAX));
    IRDirty *call = new_call("leave_allocator", (Addr)leave_allocator,
                             mkIRExprVec_4(IRExpr_GSPTR(), stack_pointer, out->next, result));
    call->guard = has_left;
    addStmtToIRSB(out, IRStmt_Dirty(call));
}

static PendingCall read_call(ThreadId thread, CallPlace place) {
    PendingCall call;
    VG_(get_shadow_regs_area)
    (thread, (UChar *)&call, SECOND_SHADOW_AREA, place * (PtrdiffT)sizeof call, sizeof call);
    return call;
}

static void write_call(ThreadId thread, CallPlace place, PendingCall call) {
    VG_(set_shadow_regs_area)
    (thread, SECOND_SHADOW_AREA, place * (PtrdiffT)sizeof call, sizeof call, (const UChar *)&call);
}

void watch_create_thread(ThreadId thread) {
    write_call(thread, CALL_CURRENT, (PendingCall){0});
}

void watch_enter_handler(ThreadId thread) {
    write_call(thread, CALL_INTERRUPTED, read_call(thread, CALL_CURRENT));
    write_call(thread, CALL_CURRENT, (PendingCall){0});
}

void watch_leave_handler(ThreadId thread) {
    write_call(thread, CALL_CURRENT, read_call(thread, CALL_INTERRUPTED));
}

bool watch_is_in_allocator(ThreadId thread) {
    return read_call(thread, CALL_CURRENT).stack_pointer;
}

static uint64_t bytes_taken(UInt number, const UWord *arguments, UWord result) {
    static UWord program_break;
    if (number == __NR_brk) {
        UWord before = program_break;
        program_break = result;
        return before && result > before ? result - before : 0;
    }
    bool is_data =
        number == __NR_mmap && !(arguments[2] & VKI_PROT_EXEC) &&
        (arguments[3] & (VKI_MAP_ANONYMOUS | VKI_MAP_SHARED | LINUX_MAP_STACK)) == VKI_MAP_ANONYMOUS;
    return is_data ? arguments[1] : 0;
}

void watch_system_call(ThreadId thread, UInt number, const UWord *arguments, SysRes result) {
    uint64_t bytes = sr_isError(result) ? 0 : bytes_taken(number, arguments, sr_Res(result));
    if (bytes && !watch_is_in_allocator(thread))
        trace_post(unseen_add_mapping, bytes, 0);
}

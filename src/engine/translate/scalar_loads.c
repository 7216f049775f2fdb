#include "engine/translate/scalar_loads.h"

#include <pub_tool_guest.h>

#include <stdbool.h>

enum {
    FIRST_VECTOR = offsetof(VexGuestArchState, guest_YMM0),
    REGISTER_SIZE = sizeof(U256),
    VECTOR_COUNT = 16,
    LOW_HALF_SIZE = sizeof(U128),
};

/* What the block has put in the low half of each vector register. */
typedef struct {
    UInt zeroed;                   /* a bit for each register that is zero apart from its scalar */
    IRExpr *scalars[VECTOR_COUNT]; /* widened, or NULL while it is all zero */
} Vectors;

static bool is_in_low_half(Int offset) {
    Int distance = offset - FIRST_VECTOR;
    return distance >= 0 && distance < VECTOR_COUNT * REGISTER_SIZE &&
           distance % REGISTER_SIZE < LOW_HALF_SIZE;
}

static bool starts_vector(Int offset) {
    return is_in_low_half(offset) && (offset - FIRST_VECTOR) % REGISTER_SIZE == 0;
}

static UInt vector_at(Int offset) {
    return (UInt)(offset - FIRST_VECTOR) / REGISTER_SIZE;
}

static void note_put(Vectors *vectors, const IRTypeEnv *types, Int offset, IRExpr *value) {
    UInt vector = vector_at(offset);
    UInt bit = 1U << vector;
    bool was_all_zero = (vectors->zeroed & bit) && !vectors->scalars[vector];
    IRType type = starts_vector(offset) ? typeOfIRExpr(types, value) : Ity_INVALID;
    if (type == Ity_V128 && value->tag == Iex_Const && value->Iex.Const.con->Ico.V128 == 0) {
        vectors->zeroed |= bit;
        vectors->scalars[vector] = NULL;
    } else if (was_all_zero && (type == Ity_I64 || type == Ity_I32)) {
        vectors->scalars[vector] = IRExpr_Unop(type == Ity_I64 ? Iop_64UtoV128 : Iop_32UtoV128, value);
    } else {
        vectors->zeroed &= ~bit;
    }
}

static IRExpr *forward(const Vectors *vectors, IRExpr *value) {
    if (value->tag != Iex_Get || value->Iex.Get.ty != Ity_V128 || !starts_vector(value->Iex.Get.offset))
        return value;
    UInt vector = vector_at(value->Iex.Get.offset);
    return (vectors->zeroed >> vector & 1) && vectors->scalars[vector] ? vectors->scalars[vector] : value;
}

void scalar_loads_forward(IRSB *block) {
    Vectors vectors = {0};
    for (Int i = 0; i < block->stmts_used; i++) {
        IRStmt *statement = block->stmts[i];
        if (statement->tag == Ist_Put && is_in_low_half(statement->Ist.Put.offset))
            note_put(&vectors, block->tyenv, statement->Ist.Put.offset, statement->Ist.Put.data);
        else if (statement->tag == Ist_WrTmp && vectors.zeroed != 0)
            statement->Ist.WrTmp.data = forward(&vectors, statement->Ist.WrTmp.data);
        else if (statement->tag == Ist_Dirty)
            vectors.zeroed = 0;
    }
}

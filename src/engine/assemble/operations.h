/* The operations of VEX's intermediate code that the assembler knows, and the instructions for each. */
#ifndef CPROF_ENGINE_ASSEMBLE_OPERATIONS_H
#define CPROF_ENGINE_ASSEMBLE_OPERATIONS_H

#include "engine/assemble/operands.h"

#include <pub_tool_basics.h>
#include <pub_tool_tooliface.h>

/* Only 128-bit integers and 256-bit vectors have a high half. A truth value is a byte that is 0 or 1, and a
 * double is held as an integer. */
typedef struct {
    Operand low, high;
} Value;

typedef enum {
    FORM_UNKNOWN,

    /* These give a truth value. */
    FORM_COMPARE,
    FORM_NEGATE,
    FORM_LOWEST_BIT,

    FORM_NARROW, /* or extend with zeros */
    FORM_EXTEND_SIGN,
    FORM_HIGH_HALF,
    FORM_JOIN_HALVES,
    FORM_ALU,
    FORM_COMPLEMENT,
    FORM_SHIFT,
    FORM_MULTIPLY,
    FORM_MULTIPLY_WIDE,
    FORM_DIVIDE,
    FORM_COUNT_ZEROS,
    FORM_COMPARE_DOUBLES,

    FORM_LOW_OF_PAIR,
    FORM_HIGH_OF_PAIR,
    FORM_MAKE_PAIR,

    FORM_VECTOR,
    FORM_VECTOR_SWAPPED, /* the instruction takes VEX's second argument first */
    FORM_COMPLEMENT_VECTOR,
    FORM_TO_VECTOR,
    FORM_FROM_VECTOR,
    FORM_HIGH_FROM_VECTOR,
    FORM_JOIN_TO_VECTOR,
    FORM_SIGNS_OF_VECTOR,
} OperationForm;

typedef struct {
    uint8_t form;  /* OperationForm */
    uint8_t size;  /* of its arguments; for a conversion, of the narrower side */
    uint32_t code; /* what tells its instruction from others of the form */
} Operation;

/* Its form is FORM_UNKNOWN if the table has no row for it. */
const Operation *operation_of(IROp name);
bool operation_may_fault(IROp name);

/* Says whether it knows the result for constant arguments. Bits above the result's size may be set. */
bool operation_compute(const Operation *operation, uint64_t left, uint64_t right, uint64_t *result);

/* These take over their arguments. */
Condition operation_compare(const Operation *operation, Operand left, Operand right);
Value operation_apply(const Operation *operation, Value left, Value right);

Operand operation_fill_vector(bool with_ones);

/* Moves a result out of a register that no operand may hold. */
Operand operation_take(Register from, unsigned size);

#endif

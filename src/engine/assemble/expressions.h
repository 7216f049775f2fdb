/* Machine code for the expressions of one block: integers, and the common operations on vectors. For any
 * other it calls assembly_fail. */
#ifndef CPROF_ENGINE_ASSEMBLE_EXPRESSIONS_H
#define CPROF_ENGINE_ASSEMBLE_EXPRESSIONS_H

#include "engine/assemble/operations.h"

typedef struct {
    bool may_fault;
    uint64_t words_read; /* a bit for each of the first words of the program's registers */
} Effects;

/* Each expression of a block must be surveyed before any is evaluated, so that the uses of its temporaries
 * are known. `likely_flags` is the operation that the thunk of the flags probably starts with. */
void expressions_start_block(const IRTypeEnv *types, uint64_t likely_flags);
void expression_survey(const IRExpr *expression, Effects *effects);

/* The caller releases what these give, before the program's registers or memory change. */
Value expression_value(const IRExpr *expression);
Operand expression_memory(const IRExpr *address, unsigned size);

/* Fills in the arguments of a call, and gives their number. */
unsigned expression_arguments(IRExpr *const *expressions, Operand arguments[MOST_ARGUMENTS]);

/* Sets the processor's flags, and gives the condition that holds if the expression is true. */
Condition expression_test(const IRExpr *expression);

/* Takes over an operand, and gives one that lasts until it is released, whatever the program does. */
Operand expression_keep(Operand operand);

/* Takes over the value, for the temporary's uses. */
void expression_assign(IRTemp temporary, Value value);

#endif

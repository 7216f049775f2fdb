/* Lets a program go on after a fault, as Java and some garbage collectors do. Its handler must then see the
 * true registers, which costs time, and so is put off until the program has such a handler. */
#ifndef CPROF_ENGINE_TRANSLATE_FAULTS_H
#define CPROF_ENGINE_TRANSLATE_FAULTS_H

#include <stdbool.h>

#include <pub_tool_basics.h>
#include <pub_tool_tooliface.h>

/* The registers must then be stored before each access to memory. */
extern bool faults_are_handled;

/* Keeps VEX from making those stores until then. With simulation it must still see them, as they decide which
 * loads it drops, and only the assembler leaves some out. */
void faults_delay_registers(void);

void faults_note_handler(unsigned long signal, const void *action);

/* Whether its outermost operation is a load or a division. */
bool faults_may_arise_in(const IRExpr *expression);

/* VEX does not store the program's address before a division, nor where it has joined blocks or unrolled a
 * loop. A fault there would show its handler an earlier instruction, such as a call, which resuming would
 * make again. This adds the missing stores to a flat block. */
IRSB *faults_store_addresses(IRSB *block);

#endif

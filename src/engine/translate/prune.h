/* The second pass of simplify.h. It drops the assignments that nothing can see, and moves a value that has
 * one use into that use. Whatever may fault is kept. */
#ifndef CPROF_ENGINE_TRANSLATE_PRUNE_H
#define CPROF_ENGINE_TRANSLATE_PRUNE_H

#include <pub_tool_basics.h>
#include <pub_tool_guest.h>
#include <pub_tool_tooliface.h>

#include <stdbool.h>

/* Both passes follow the first words of the program's registers: the integer ones, the flags and the address.
 */
enum { INTEGER_WORDS = offsetof(VexGuestArchState, guest_RIP) / 8 + 1 };

/* The block has only integers, and no statements but marks, assignments, stores and exits. Only atoms may
 * stand in two places in it. */
void prune_block(IRSB *block, bool resumes_after_faults);

#endif

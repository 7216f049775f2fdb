/* Reads a block's statements by Cachegrind's counting rules, cuts it into segments (segment.h), and marks
 * where it must record addresses and commit its costs (codegen.h). */
#ifndef CPROF_ENGINE_TRANSLATE_INSTRUMENT_H
#define CPROF_ENGINE_TRANSLATE_INSTRUMENT_H

#include <pub_tool_basics.h>
#include <pub_tool_tooliface.h>

IRSB *instrument_block(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
                       const VexGuestExtents *code, const VexArchInfo *host, IRType guest_word,
                       IRType host_word);

#endif

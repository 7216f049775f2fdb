/* Reads a block's statements by the counting rules of Cachegrind or Callgrind, cuts it into segments
 * (segment.h), and marks where each is to be counted or recorded (codegen.h). */
#ifndef CPROF_ENGINE_TRANSLATE_INSTRUMENT_H
#define CPROF_ENGINE_TRANSLATE_INSTRUMENT_H

#include <pub_tool_basics.h>
#include <pub_tool_tooliface.h>

IRSB *instrument_block(VgCallbackClosure *closure, IRSB *in, const VexGuestLayout *layout,
                       const VexGuestExtents *code, const VexArchInfo *host, IRType guest_word,
                       IRType host_word);

#endif

#include "engine/deterministic/deterministic.h"

bool deterministic_parse_option(const char *argument) {
    (void)argument;
    return false;
}

void deterministic_start(void) {
}

IRSB *deterministic_instrument(IRSB *block) {
    return block;
}

void deterministic_after_system_call(ThreadId thread, UInt number, const UWord *arguments, SysRes result) {
    (void)thread, (void)number, (void)arguments, (void)result;
}

void deterministic_finish(void) {
}

#include "engine/deterministic/system_call.h"

#include <sys/mman.h>

#include <pub_tool_aspacemgr.h>

enum { MAIN_THREAD = 1 };

Word kernel_perform(const SystemCall *call) {
    const UWord *args = call->args;
    return linux_call(call->number, args[0], args[1], args[2], args[3], args[4], args[5]);
}

/* Valgrind maps the main stack only as far as it has been touched. */
static bool is_accessible(Addr start, SizeT size, UInt protection) {
    if (VG_(am_is_valid_for_client)(start, size, protection))
        return true;
    return VG_(am_addr_is_in_extensible_client_stack)(start) && VG_(extend_stack)(MAIN_THREAD, start) &&
           VG_(am_is_valid_for_client)(start, size, protection);
}

bool program_read(void *to, Addr from, SizeT size) {
    if (!is_accessible(from, size, PROT_READ))
        return false;
    VG_(memcpy)(to, (const void *)from, size);
    return true;
}

bool program_write(Addr to, const void *from, SizeT size) {
    if (!is_accessible(to, size, PROT_WRITE))
        return false;
    VG_(memcpy)((void *)to, from, size);
    return true;
}

bool program_read_string(char *to, Addr from, SizeT size) {
    enum { PAGE = 4096 };
    for (SizeT i = 0; i < size; i++) {
        if ((i == 0 || (from + i) % PAGE == 0) && !is_accessible(from + i, 1, PROT_READ))
            return false;
        to[i] = ((const char *)from)[i];
        if (to[i] == '\0')
            return true;
    }
    return false;
}

UWord read_word_of_either(Addr address, UWord otherwise) {
    const NSegment *memory = address ? VG_(am_find_nsegment)(address) : NULL;
    return memory && memory->hasR ? *(const UWord *)address : otherwise;
}

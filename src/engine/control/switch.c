#include "engine/control/switch.h"

#include "engine/options.h"
#include "engine/simulate/trace.h"
#include "engine/system/core.h"

#include <pub_tool_basics.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_vki.h>

static const volatile uint8_t *shared_byte;
static bool requested;
static bool counting;

void switch_init(void) {
    requested = counting = options.instrument_at_start;
    if (!options.switch_file)
        return;
    Int fd = VG_(fd_open)(options.switch_file, VKI_O_RDONLY, 0);
    SysRes mapped = VG_(am_shared_mmap_file_float_valgrind)(1, VKI_PROT_READ, fd, 0);
    if (sr_isError(mapped)) {
        VG_(fmsg)("The engine cannot map %s, which says when to count.\n", options.switch_file);
        VG_(exit)(1);
    }
    VG_(close)(fd);
    shared_byte = (const uint8_t *)sr_Res(mapped);
}

void switch_poll(void) {
    bool on = requested && (!shared_byte || *shared_byte);
    if (on != counting)
        trace_switch_process(counting = on);
}

void switch_request(bool on) {
    requested = on;
    switch_poll();
}

#include "symbols/linker_code.h"

#include <string.h>

/* A section is one function, or stubs that each end with a jump and some padding. */
static void add_section(GArray *steps, Decoder *decoder, const GElf_Shdr *header, bool has_stubs) {
    unsigned whole = steps->len;
    uint64_t end = header->sh_addr + header->sh_size;
    for (LinkerStep step = {.address = header->sh_addr};
         step.address < end && decoder_decode(decoder, step.address, 0, &step.decoding);
         step.address += step.decoding.length) {
        if (has_stubs && g_str_has_prefix(step.decoding.operation, "nop"))
            continue;
        step.is_last = has_stubs ? strstr(step.decoding.operation, "jmp") != NULL
                                 : step.address + step.decoding.length >= end;
        g_array_append_val(steps, step);
        whole = step.is_last ? steps->len : whole;
    }
    g_array_set_size(steps, whole);
}

void linker_code_add(GArray *steps, ObjectFile *object, Decoder *decoder) {
    for (ElfSection section = {0}; object_file_next_section(object, &section);) {
        bool has_stubs = g_str_has_prefix(section.name, ".plt") || strcmp(section.name, ".iplt") == 0;
        if (has_stubs || strcmp(section.name, ".init") == 0 || strcmp(section.name, ".fini") == 0)
            add_section(steps, decoder, &section.header, has_stubs);
    }
}

/* The addresses must go from the function's first instruction to its last, and may leave out others. */
static bool append_if_fitting(GArray *found, const LinkerStep *step, const uint64_t *addresses,
                              size_t count) {
    uint64_t bias = addresses[0] - step->address;
    for (size_t i = 0; i < count; i++) {
        while (!step->is_last && step->address + bias < addresses[i])
            step++;
        if (step->address + bias != addresses[i])
            return false;
        g_array_append_val(found, step->decoding);
    }
    return step->is_last;
}

GArray *linker_code_find(const GArray *steps, const uint64_t *addresses, size_t count) {
    GArray *found = g_array_new(false, false, sizeof(Decoding));
    for (unsigned i = steps->len; i-- > 0;) {
        const LinkerStep *step = &g_array_index(steps, LinkerStep, i);
        unsigned earlier = found->len;
        if ((step->address - addresses[0]) % SMALLEST_PAGE == 0 && (i == 0 || step[-1].is_last) &&
            !append_if_fitting(found, step, addresses, count))
            g_array_set_size(found, earlier);
    }
    return found;
}

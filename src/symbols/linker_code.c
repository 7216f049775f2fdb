#include "symbols/linker_code.h"

#include <string.h>

enum { SMALLEST_PAGE = 4096 };

/* An instruction. Those of a function follow one another in the array. */
typedef struct {
    uint64_t address;
    Decoding decoding;
    bool is_last; /* of its function */
} Step;

struct LinkerCode {
    GArray *steps;
    GSList *entries[SMALLEST_PAGE]; /* by offset in the page, the index of each function's first Step */
};

LinkerCode *linker_code_new(void) {
    LinkerCode *code = g_new0(LinkerCode, 1);
    code->steps = g_array_new(false, false, sizeof(Step));
    return code;
}

void linker_code_free(LinkerCode *code) {
    for (size_t i = 0; i < SMALLEST_PAGE; i++)
        g_slist_free(code->entries[i]);
    g_array_unref(code->steps);
    g_free(code);
}

/* A section is one function, or stubs that each end with a jump and some padding. */
static void add_section(LinkerCode *code, Decoder *decoder, const GElf_Shdr *header, bool has_stubs) {
    unsigned first = code->steps->len;
    uint64_t end = header->sh_addr + header->sh_size;
    for (Step step = {.address = header->sh_addr};
         step.address < end && decoder_decode(decoder, step.address, 0, &step.decoding);
         step.address += step.decoding.length) {
        if (has_stubs && g_str_has_prefix(step.decoding.operation, "nop"))
            continue;
        step.is_last = has_stubs ? strstr(step.decoding.operation, "jmp") != NULL
                                 : step.address + step.decoding.length >= end;
        g_array_append_val(code->steps, step);
        if (step.is_last) {
            GSList **entries =
                &code->entries[g_array_index(code->steps, Step, first).address % SMALLEST_PAGE];
            *entries = g_slist_prepend(*entries, GUINT_TO_POINTER(first));
            first = code->steps->len;
        }
    }
}

void linker_code_add(LinkerCode *code, ObjectFile *object, Decoder *decoder) {
    GElf_Shdr header;
    const char *name;
    for (Elf_Scn *section = NULL;
         (section = elf_file_next_section(object_file_elf(object), section, &header, &name));) {
        bool has_stubs = g_str_has_prefix(name, ".plt.") || strcmp(name, ".iplt") == 0;
        if (has_stubs || strcmp(name, ".init") == 0 || strcmp(name, ".fini") == 0)
            add_section(code, decoder, &header, has_stubs);
    }
}

/* The addresses must go from the function's first instruction to its last, and may leave out others. */
static bool append_if_fitting(GArray *found, const Step *step, const uint64_t *addresses, size_t count) {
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

GArray *linker_code_find(const LinkerCode *code, const uint64_t *addresses, size_t count) {
    GArray *found = g_array_new(false, false, sizeof(Decoding));
    for (const GSList *entry = code->entries[addresses[0] % SMALLEST_PAGE]; entry; entry = entry->next) {
        unsigned earlier = found->len;
        if (!append_if_fitting(found, &g_array_index(code->steps, Step, GPOINTER_TO_UINT(entry->data)),
                               addresses, count))
            g_array_set_size(found, earlier);
    }
    return found;
}

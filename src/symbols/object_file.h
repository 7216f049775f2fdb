/* A program or a shared library: what it is, and its symbols.
 *
 * The file stays open, so deleting it or renaming another over it does no harm. Addresses are the file's own
 * virtual addresses. The ObjectFile owns all that it returns, and one thread at a time may use it. */
#ifndef CPROF_SYMBOLS_OBJECT_FILE_H
#define CPROF_SYMBOLS_OBJECT_FILE_H

#include "base/error.h"

#include <elfutils/libdw.h>
#include <gelf.h>
#include <stdint.h>
#include <sys/stat.h>

typedef struct ObjectFile ObjectFile;
struct ObjectFile {
    char *path;
    int fd;
    struct stat status; /* as it was opened */
    Elf *elf;           /* its section headers may be changed in memory */
    GElf_Ehdr header;
    char *build_id; /* in hexadecimal, or NULL */

    /* The rest is read when it is first asked for. */
    GArray *functions;
    GArray *variables;
    GPtrArray *imports;
    GArray *code;
    ObjectFile *debug;
    bool debug_sought;
    Dwarf *dwarf;
    GSList *unpacked;       /* the contents of compressed sections */
    ObjectFile *supplement; /* where dwz has moved what several files share */
};

/* Reads only the headers. NULL if the file cannot be read or is not ELF. */
ObjectFile *object_file_open(const char *path, GError **error);
void object_file_free(ObjectFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ObjectFile, object_file_free)

/* Reads the rest of the file, and of its debug files, into memory, and closes them. */
void object_file_close(ObjectFile *file);

bool object_file_is(const ObjectFile *object, uint64_t device, uint64_t inode);

/* Whether it has been written to since it was opened. If so, what was read since the last check is void. */
bool object_file_changed(const ObjectFile *object);

/* ELFCLASS32 or ELFCLASS64. */
static inline unsigned object_file_class(const ObjectFile *object) {
    return object->header.e_ident[EI_CLASS];
}

typedef struct {
    Elf_Scn *handle;
    GElf_Shdr header;
    const char *name;
} ElfSection;

/* Steps to the next section, starting from a zeroed one. False at the end, or for a NULL file. */
bool object_file_next_section(const ObjectFile *file, ElfSection *section);

/* The code from the address to the end of its segment, with its size. NULL if there is no code there. */
const uint8_t *object_file_code(ObjectFile *object, uint64_t address, size_t *size);

/* Of all its code and where that is loaded, and never 0. Unlike a build id, every file has one. */
uint64_t object_file_checksum(ObjectFile *object);

/* The name of the loaded section that holds the address, such as ".plt", or NULL. */
const char *object_file_section_at(const ObjectFile *object, uint64_t address);

/* The first section with this name; all zeros if there is none. */
ElfSection object_file_section(const ObjectFile *object, const char *name);

/* Whether its read-only data has the text. */
bool object_file_has_text(const ObjectFile *object, const char *text);

/* Whether it has a table of lines or a separate debug file. */
bool object_file_has_lines(ObjectFile *object);

/* Whether it loads no shared library. */
bool object_file_is_static(const ObjectFile *object);

/* The names, without versions, that it takes from shared libraries; of a static program, those of its own
 * functions. The list ends with NULL, and is empty for a static program that was stripped. */
const char *const *object_file_imports(ObjectFile *object);

typedef struct {
    uint64_t address;
    uint64_t size;    /* 0 where hand-written assembly gives none */
    const char *name; /* mangled, and with its version where the table has one: "memcpy@@GLIBC_2.14" */
    bool indirect;    /* the code is a resolver, which returns the address of the real function */
} ElfSymbol;

/* The ElfSymbols of the functions in .symtab, .dynsym and the separate debug file, each once. They are sorted
 * by address and then size, and the first of several aliases is the one that Valgrind shows. */
const GArray *object_file_functions(ObjectFile *object);

/* The function that Valgrind names for an address, or NULL. Its aliases follow it in the array. */
const ElfSymbol *object_file_function_at(ObjectFile *object, uint64_t address);

/* The same two for global and static variables, apart from those of threads. */
const GArray *object_file_variables(ObjectFile *object);
const ElfSymbol *object_file_variable_at(ObjectFile *object, uint64_t address);

/* The separate debug file that matches its build id or the checksum in its debug link, or NULL. */
ObjectFile *object_file_debug(ObjectFile *file);

/* Its own DWARF, or NULL, with only the sections that lines and inlined calls need. */
Dwarf *object_file_dwarf(ObjectFile *file);

#endif

/* An open ELF file, and the search for the files that hold its debug information. Private to this folder. */
#ifndef CPROF_SYMBOLS_ELF_FILE_H
#define CPROF_SYMBOLS_ELF_FILE_H

#include "base/error.h"

#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/stat.h>

typedef struct ElfFile {
    char *path;
    int fd;
    struct stat status; /* as it was opened */
    Elf *elf;           /* its headers may be changed in memory */
    char *build_id;     /* in hexadecimal, or NULL */
    Dwarf *dwarf;
    GSList *unpacked;           /* the contents of compressed sections */
    struct ElfFile *supplement; /* where dwz has moved what several files share */
} ElfFile;

ElfFile *elf_file_open(const char *path, GError **error);
void elf_file_free(ElfFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ElfFile, elf_file_free)

/* Reads the rest of the file, and of its supplement, into memory, and closes them. It takes NULL. */
void elf_file_close(ElfFile *file);

/* The section after `section`, or after NULL the first, with its header and its name. NULL at the end. */
Elf_Scn *elf_file_next_section(const ElfFile *file, Elf_Scn *section, GElf_Shdr *header, const char **name);

/* The separate debug file that matches the file's build id or the checksum in its debug link, or NULL. */
ElfFile *elf_file_open_debug(const ElfFile *file);

/* Its DWARF, or NULL, with only the sections that lines and inlined calls need. The file owns it. */
Dwarf *elf_file_dwarf(ElfFile *file);

#endif

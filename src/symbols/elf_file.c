#include "symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEBUG_FOLDER "/usr/lib/debug"

/* A mapped file that is cut short kills its reader, and programs do rewrite their plugins. So sections are
 * copied, unless the file is so large that reading only the parts in use matters more. */
enum { LARGEST_COPIED = 64 << 20 };

static char *hexadecimal(const unsigned char *bytes, size_t size) {
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < size; i++)
        g_string_append_printf(text, "%02x", bytes[i]);
    return g_string_free(text, false);
}

ElfFile *elf_file_open(const char *path, GError **error) {
    g_autoptr(ElfFile) file = g_new0(ElfFile, 1);
    file->path = g_strdup(path);
    /* Without O_NONBLOCK, a path that has become a named pipe would be waited on for ever. */
    file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file->fd < 0 || fstat(file->fd, &file->status) != 0)
        return REFUSE_NULL(error, "cannot read %s: %s", path, g_strerror(errno));
    elf_version(EV_CURRENT);
    Elf_Cmd access = file->status.st_size > LARGEST_COPIED ? ELF_C_READ_MMAP_PRIVATE : ELF_C_READ;
    file->elf = S_ISREG(file->status.st_mode) ? elf_begin(file->fd, access, NULL) : NULL;
    GElf_Ehdr header;
    if (!gelf_getehdr(file->elf, &header))
        return REFUSE_NULL(error, "%s is not an ELF file", path);
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
    file->build_id = size > 0 ? hexadecimal(id, (size_t)size) : NULL;
    return g_steal_pointer(&file);
}

// NOLINTNEXTLINE(misc-no-recursion): a supplement is a file too.
void elf_file_free(ElfFile *file) {
    if (!file)
        return;
    dwarf_end(file->dwarf);
    elf_file_free(file->supplement);
    g_slist_free_full(file->unpacked, g_free);
    elf_end(file->elf);
    if (file->fd >= 0)
        close(file->fd);
    g_free(file->build_id);
    g_free(file->path);
    g_free(file);
}

void elf_file_close(ElfFile *file) {
    for (; file; file = file->supplement) {
        /* After ELF_C_FDREAD, libelf would never free the sections that it had read before. */
        for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
            elf_getdata(section, NULL);
        gelf_getphdr(file->elf, 0, &(GElf_Phdr){0});
        elf_cntl(file->elf, ELF_C_FDDONE);
        close(file->fd);
        file->fd = -1;
    }
}

Elf_Scn *elf_file_next_section(const ElfFile *file, Elf_Scn *section, GElf_Shdr *header, const char **name) {
    size_t names;
    section = elf_nextscn(file->elf, section);
    if (!section || !gelf_getshdr(section, header))
        return NULL;
    const char *text =
        elf_getshdrstrndx(file->elf, &names) == 0 ? elf_strptr(file->elf, names, header->sh_name) : NULL;
    *name = text ? text : "";
    return section;
}

static ElfFile *open_with_build_id(const char *path, const char *build_id) {
    g_autoptr(ElfFile) file = elf_file_open(path, NULL);
    return file && g_strcmp0(file->build_id, build_id) == 0 ? g_steal_pointer(&file) : NULL;
}

static ElfFile *find_by_build_id(const char *build_id) {
    g_autofree char *path = g_strdup_printf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
    return open_with_build_id(path, build_id);
}

/* Links are followed first, since the files that belong to a library lie beside its real file. */
static char *real_folder(const ElfFile *file) {
    g_autofree char *path = realpath(file->path, NULL);
    return g_path_get_dirname(path ? path : file->path);
}

static uint32_t checksum(const ElfFile *file) {
    char block[1 << 16];
    uint32_t crc = 0;
    ssize_t length;
    for (off_t offset = 0; (length = pread(file->fd, block, sizeof block, offset)) > 0; offset += length)
        crc = libdeflate_crc32(crc, block, (size_t)length);
    return crc;
}

static ElfFile *find_by_link(const ElfFile *file) {
    GElf_Word crc;
    const char *name = dwelf_elf_gnu_debuglink(file->elf, &crc);
    if (!name)
        return NULL;
    static const struct {
        const char *before, *after;
    } places[] = {{"", ""}, {"", "/.debug"}, {DEBUG_FOLDER, ""}};
    g_autofree char *folder = real_folder(file);
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_strconcat(places[i].before, folder, places[i].after, "/", name, NULL);
        g_autoptr(ElfFile) debug = elf_file_open(path, NULL);
        if (debug && checksum(debug) == crc)
            return g_steal_pointer(&debug);
    }
    return NULL;
}

ElfFile *elf_file_open_debug(const ElfFile *file) {
    ElfFile *debug = file->build_id ? find_by_build_id(file->build_id) : NULL;
    return debug ? debug : find_by_link(file);
}

/* The link holds a path, a zero byte and a build id. */
static ElfFile *open_supplement(const ElfFile *file, const Elf_Data *link) {
    const char *path = link ? link->d_buf : NULL;
    size_t id_start = path ? strnlen(path, link->d_size) + 1 : 0;
    if (!path || id_start >= link->d_size)
        return NULL;
    g_autofree char *id = hexadecimal((const unsigned char *)path + id_start, link->d_size - id_start);
    g_autofree char *folder = real_folder(file);
    g_autofree char *whole = g_canonicalize_filename(path, folder);
    ElfFile *supplement = open_with_build_id(whole, id);
    return supplement ? supplement : find_by_build_id(id);
}

/* libdeflate is much faster than the zlib that libdw would use. Other methods are left to libdw. */
static void unpack(ElfFile *file, Elf_Scn *section, GElf_Shdr *header) {
    GElf_Chdr packing;
    if (!gelf_getchdr(section, &packing) || packing.ch_type != ELFCOMPRESS_ZLIB)
        return;
    Elf_Data *data = elf_getdata(section, NULL);
    Elf_Data *raw = elf_rawdata(section, NULL);
    size_t start = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
    g_autofree void *bytes = g_try_malloc(packing.ch_size);
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (raw && bytes && inflater &&
        libdeflate_zlib_decompress(inflater, (char *)data->d_buf + start, data->d_size - start, bytes,
                                   packing.ch_size, NULL) == LIBDEFLATE_SUCCESS) {
        /* Older versions of libdw read a section's converted data, and newer ones its raw data. */
        raw->d_buf = data->d_buf = bytes;
        raw->d_type = data->d_type = ELF_T_BYTE;
        raw->d_size = data->d_size = header->sh_size = packing.ch_size;
        header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
        file->unpacked = g_slist_prepend(file->unpacked, g_steal_pointer(&bytes));
    }
    libdeflate_free_decompressor(inflater);
}

/* libdw reads and unpacks every section that it knows, unless the section seems to have no contents. */
static Dwarf *begin_dwarf(ElfFile *file) {
    static const char *const needed[] = {"info",        "abbrev", "line",   "line_str", "str",
                                         "str_offsets", "addr",   "ranges", "rnglists", NULL};
    GElf_Shdr header;
    const char *name;
    for (Elf_Scn *section = NULL; (section = elf_file_next_section(file, section, &header, &name));) {
        if (strcmp(name, ".gnu_debugaltlink") == 0 && header.sh_type != SHT_NOBITS) {
            /* libdw would follow the link without checking the build id. */
            elf_file_free(file->supplement);
            file->supplement = open_supplement(file, elf_getdata(section, NULL));
            header.sh_type = SHT_NOBITS;
        } else if (!g_str_has_prefix(name, ".debug_") && !g_str_has_prefix(name, ".zdebug_")) {
            continue;
        } else if (g_strv_contains(needed, strchr(name, '_') + 1)) {
            unpack(file, section, &header);
        } else {
            header.sh_type = SHT_NOBITS;
        }
        gelf_update_shdr(section, &header);
    }
    file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    return file->dwarf;
}

Dwarf *elf_file_dwarf(ElfFile *file) {
    if (!file->dwarf && begin_dwarf(file) && file->supplement && begin_dwarf(file->supplement))
        dwarf_setalt(file->dwarf, file->supplement->dwarf);
    return file->dwarf;
}

/* Opens an object file, and finds and unpacks the files that hold its debug information. */
#include "symbols/object_file.h"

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

ObjectFile *object_file_open(const char *path, GError **error) {
    g_autoptr(ObjectFile) file = g_new0(ObjectFile, 1);
    file->path = g_strdup(path);
    /* Without O_NONBLOCK, a path that has become a named pipe would be waited on for ever. */
    file->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file->fd < 0 || fstat(file->fd, &file->status) != 0)
        return REFUSE_NULL(error, "cannot read %s: %s", path, g_strerror(errno));
    elf_version(EV_CURRENT);
    Elf_Cmd access = file->status.st_size > LARGEST_COPIED ? ELF_C_READ_MMAP_PRIVATE : ELF_C_READ;
    file->elf = S_ISREG(file->status.st_mode) ? elf_begin(file->fd, access, NULL) : NULL;
    if (!gelf_getehdr(file->elf, &file->header))
        return REFUSE_NULL(error, "%s is not an ELF file", path);
    const void *id;
    ssize_t size = dwelf_elf_gnu_build_id(file->elf, &id);
    file->build_id = size > 0 ? hexadecimal(id, (size_t)size) : NULL;
    return g_steal_pointer(&file);
}

// NOLINTNEXTLINE(misc-no-recursion): a debug file is a file too
void object_file_free(ObjectFile *file) {
    if (!file)
        return;
    g_clear_pointer(&file->functions, g_array_unref);
    g_clear_pointer(&file->variables, g_array_unref);
    g_clear_pointer(&file->imports, g_ptr_array_unref);
    g_clear_pointer(&file->code, g_array_unref);
    dwarf_end(file->dwarf);
    object_file_free(file->debug);
    object_file_free(file->supplement);
    g_slist_free_full(file->unpacked, g_free);
    elf_end(file->elf);
    if (file->fd >= 0)
        close(file->fd);
    g_free(file->build_id);
    g_free(file->path);
    g_free(file);
}

// NOLINTNEXTLINE(misc-no-recursion): a debug file is a file too
void object_file_close(ObjectFile *file) {
    if (!file)
        return;
    /* After ELF_C_FDREAD, libelf would never free the sections that it had read before. */
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        elf_getdata(section, NULL);
    gelf_getphdr(file->elf, 0, &(GElf_Phdr){0});
    elf_cntl(file->elf, ELF_C_FDDONE);
    close(file->fd);
    file->fd = -1;
    object_file_close(file->debug);
    object_file_close(file->supplement);
}

bool object_file_next_section(const ObjectFile *file, ElfSection *section) {
    size_t names;
    if (!file || !(section->handle = elf_nextscn(file->elf, section->handle)) ||
        !gelf_getshdr(section->handle, &section->header))
        return false;
    const char *name = elf_getshdrstrndx(file->elf, &names) == 0
                           ? elf_strptr(file->elf, names, section->header.sh_name)
                           : NULL;
    section->name = name ? name : "";
    return true;
}

static ObjectFile *open_with_build_id(const char *path, const char *build_id) {
    g_autoptr(ObjectFile) file = object_file_open(path, NULL);
    return file && g_strcmp0(file->build_id, build_id) == 0 ? g_steal_pointer(&file) : NULL;
}

static ObjectFile *find_by_build_id(const char *build_id) {
    g_autofree char *path = g_strdup_printf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
    return open_with_build_id(path, build_id);
}

/* Links are followed first, since the files that belong to a library lie beside its real file. */
static char *real_folder(const ObjectFile *file) {
    g_autofree char *path = realpath(file->path, NULL);
    return g_path_get_dirname(path ? path : file->path);
}

static uint32_t checksum(const ObjectFile *file) {
    char block[1 << 16];
    uint32_t crc = 0;
    ssize_t length;
    for (off_t offset = 0; (length = pread(file->fd, block, sizeof block, offset)) > 0; offset += length)
        crc = libdeflate_crc32(crc, block, (size_t)length);
    return crc;
}

static ObjectFile *find_by_link(const ObjectFile *file) {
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
        g_autoptr(ObjectFile) debug = object_file_open(path, NULL);
        if (debug && checksum(debug) == crc)
            return g_steal_pointer(&debug);
    }
    return NULL;
}

ObjectFile *object_file_debug(ObjectFile *file) {
    if (!file->debug_sought && !(file->build_id && (file->debug = find_by_build_id(file->build_id))))
        file->debug = find_by_link(file);
    file->debug_sought = true;
    return file->debug;
}

/* The link holds a path, a zero byte and a build id. */
static ObjectFile *open_supplement(const ObjectFile *file, const Elf_Data *link) {
    const char *path = link ? link->d_buf : NULL;
    size_t id_start = path ? strnlen(path, link->d_size) + 1 : 0;
    if (!path || id_start >= link->d_size)
        return NULL;
    g_autofree char *id = hexadecimal((const unsigned char *)path + id_start, link->d_size - id_start);
    g_autofree char *folder = real_folder(file);
    g_autofree char *whole = g_canonicalize_filename(path, folder);
    ObjectFile *supplement = open_with_build_id(whole, id);
    return supplement ? supplement : find_by_build_id(id);
}

/* libdeflate is much faster than the zlib that libdw would use. Other methods are left to libdw. */
static void unpack(ObjectFile *file, Elf_Scn *section, GElf_Shdr *header) {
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
static Dwarf *begin_dwarf(ObjectFile *file) {
    static const char *const needed[] = {"info",        "abbrev", "line",   "line_str", "str",
                                         "str_offsets", "addr",   "ranges", "rnglists", NULL};
    for (ElfSection section = {0}; object_file_next_section(file, &section);) {
        if (strcmp(section.name, ".gnu_debugaltlink") == 0 && section.header.sh_type != SHT_NOBITS) {
            /* libdw would follow the link without checking the build id. */
            object_file_free(file->supplement);
            file->supplement = open_supplement(file, elf_getdata(section.handle, NULL));
            section.header.sh_type = SHT_NOBITS;
        } else if (!g_str_has_prefix(section.name, ".debug_") &&
                   !g_str_has_prefix(section.name, ".zdebug_")) {
            continue;
        } else if (g_strv_contains(needed, strchr(section.name, '_') + 1)) {
            unpack(file, section.handle, &section.header);
        } else {
            section.header.sh_type = SHT_NOBITS;
        }
        gelf_update_shdr(section.handle, &section.header);
    }
    file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    return file->dwarf;
}

Dwarf *object_file_dwarf(ObjectFile *file) {
    if (!file->dwarf && begin_dwarf(file) && file->supplement && begin_dwarf(file->supplement))
        dwarf_setalt(file->dwarf, file->supplement->dwarf);
    return file->dwarf;
}

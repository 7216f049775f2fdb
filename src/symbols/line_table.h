/* The files and lines of one compilation unit, as Valgrind's own tools give them. Private to this folder. */
#ifndef CPROF_SYMBOLS_LINE_TABLE_H
#define CPROF_SYMBOLS_LINE_TABLE_H

#include <elfutils/libdw.h>
#include <stdint.h>

/* Owns the paths of all the units of a file, each once. */
typedef struct SourcePaths SourcePaths;

SourcePaths *source_paths_new(void);
void source_paths_free(SourcePaths *paths);

/* The file that an attribute such as DW_AT_decl_file names, or NULL. */
const char *source_paths_find(SourcePaths *paths, Dwarf_Die *die, unsigned attribute);

typedef struct LineTable LineTable;

/* `before` is the unit before this one if its code ends where this one's starts, and otherwise NULL. */
LineTable *line_table_new(Dwarf_Die *unit, Dwarf_Die *before, SourcePaths *paths);
void line_table_free(LineTable *table);

/* The path, or NULL with line 0. */
const char *line_table_find(LineTable *table, uint64_t address, unsigned *line);

#endif

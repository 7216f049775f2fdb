/* Most functions have a mangled name, or are C. gcc gives none to a C++ function that only its own unit can
 * call, so that name comes from the symbol of a real copy, or is put together from scopes and types. */
#include "symbols/die_names.h"

#include "symbols/demangle.h"
#include "symbols/die.h"

#include <dwarf.h>
#include <string.h>

/* The keys of all tables but the first are the `addr` of DIEs. */
struct DieNames {
    ObjectFile *object;
    GStringChunk *texts;
    GHashTable
        *by_entry; /* from the string that libdw has for an entry of a unit's file table, to its path */
    GHashTable *by_origin;
    GHashTable *indexed_units;
    GHashTable *scopes;    /* to the Scope of each namespace, class and function of those units */
    GHashTable *addresses; /* from a function to the address of a real copy of it */
    unsigned nesting;      /* of the names that are being put together */
};

typedef struct Scope {
    Dwarf_Die die;
    struct Scope *parent;
    Dwarf_Die call_operator; /* of a lambda's class */
    GSList *lambdas;         /* the Scopes of those classes within it */
} Scope;

static void scope_free(void *scope) {
    g_slist_free(((Scope *)scope)->lambdas);
    g_free(scope);
}

DieNames *die_names_new(ObjectFile *object) {
    DieNames names = {.object = object,
                      .texts = g_string_chunk_new(1 << 12),
                      .by_entry = g_hash_table_new(NULL, NULL),
                      .by_origin = g_hash_table_new(NULL, NULL),
                      .indexed_units = g_hash_table_new(NULL, NULL),
                      .scopes = g_hash_table_new_full(NULL, NULL, NULL, scope_free),
                      .addresses = g_hash_table_new(NULL, NULL)};
    return g_memdup2(&names, sizeof names);
}

void die_names_free(DieNames *names) {
    g_string_chunk_free(names->texts);
    g_hash_table_unref(names->by_entry);
    g_hash_table_unref(names->by_origin);
    g_hash_table_unref(names->indexed_units);
    g_hash_table_unref(names->scopes);
    g_hash_table_unref(names->addresses);
    g_free(names);
}

typedef struct {
    DieNames *names;
    Scope *scopes[DIE_DEPTH_LIMIT]; /* of the DIE that is being visited, and of its ancestors */
} Indexing;

static bool is_lambda_call(Dwarf_Die *function, Scope *parent) {
    const char *class = parent ? dwarf_diename(&parent->die) : "";
    const char *name = !class || *class == '<' ? dwarf_diename(function) : NULL;
    return name && g_str_has_prefix(name, "operator()") && dwarf_hasattr(function, DW_AT_artificial);
}

static bool index_die(void *context, Dwarf_Die *die, int tag, unsigned depth) {
    Indexing *indexing = context;
    Scope *parent = indexing->scopes[depth] = indexing->scopes[depth - 1];
    if (!die_is_scope(tag) || tag == DW_TAG_inlined_subroutine)
        return false;
    if (tag == DW_TAG_lexical_block)
        return true;
    indexing->scopes[depth] = g_memdup2(&(Scope){.die = *die, .parent = parent}, sizeof(Scope));
    g_hash_table_insert(indexing->names->scopes, die->addr, indexing->scopes[depth]);
    if (tag != DW_TAG_subprogram)
        return true;
    if (parent && !parent->call_operator.addr && is_lambda_call(die, parent)) {
        parent->call_operator = *die;
        if (parent->parent)
            parent->parent->lambdas = g_slist_prepend(parent->parent->lambdas, parent);
    }
    uint64_t address = die_address(die);
    if (address) {
        Dwarf_Die origin = *die;
        die_to_origin(&origin);
        g_hash_table_insert(indexing->names->addresses, origin.addr, GSIZE_TO_POINTER(address));
    }
    return true;
}

static void index_unit(DieNames *names, Dwarf_Die *member) {
    Dwarf_Die unit;
    if (g_hash_table_add(names->indexed_units, member->cu) && dwarf_diecu(member, &unit, NULL, NULL))
        die_walk(&unit, index_die, &(Indexing){.names = names});
}

/* A definition can stand outside the scope in which it was declared. */
static Scope *find_scope(DieNames *names, Dwarf_Die *die) {
    Dwarf_Die declaration;
    if (!die_reference(die, DW_AT_specification, &declaration))
        declaration = *die;
    index_unit(names, &declaration);
    return g_hash_table_lookup(names->scopes, declaration.addr);
}

static bool is_qualifier(int tag) {
    return tag == DW_TAG_const_type || tag == DW_TAG_volatile_type || tag == DW_TAG_restrict_type;
}

static const char *base_type_name(const char *name) {
    static const char *const spellings[][2] = {
        {"short int", "short"},
        {"long int", "long"},
        {"long long int", "long long"},
        {"short unsigned int", "unsigned short"},
        {"long unsigned int", "unsigned long"},
        {"long long unsigned int", "unsigned long long"},
        {"__int128 unsigned", "unsigned __int128"},
    };
    for (size_t i = 0; name && i < G_N_ELEMENTS(spellings); i++)
        if (strcmp(name, spellings[i][0]) == 0)
            return spellings[i][1];
    return name ? name : "?";
}

// NOLINTBEGIN(misc-no-recursion): types nest, and `nesting` bounds the depth.

enum { DEEPEST_NESTING = 24, LONGEST_NAME = 1 << 16 };

static void append_type_of(DieNames *names, GString *out, Dwarf_Die *die, bool with_qualifiers);

/* Returns whether `this` points to a constant. */
static bool append_parameters(DieNames *names, GString *out, Dwarf_Die *function) {
    bool constant = false;
    Dwarf_Die child;
    for (int end = dwarf_child(function, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_formal_parameter && dwarf_hasattr_integrate(&child, DW_AT_artificial)) {
            Dwarf_Die type;
            constant |= die_reference(&child, DW_AT_type, &type) && dwarf_peel_type(&type, &type) == 0 &&
                        die_reference(&type, DW_AT_type, &type) && dwarf_tag(&type) == DW_TAG_const_type;
        } else if (tag == DW_TAG_GNU_formal_parameter_pack && names->nesting < DEEPEST_NESTING) {
            names->nesting++;
            append_parameters(names, out, &child);
            names->nesting--;
        } else if (tag == DW_TAG_formal_parameter || tag == DW_TAG_unspecified_parameters) {
            g_string_append(out, out->str[out->len - 1] == '(' ? "" : ", ");
            if (tag == DW_TAG_formal_parameter)
                append_type_of(names, out, &child, false);
            else
                g_string_append(out, "...");
        }
    }
    return constant;
}

static bool append_signature(DieNames *names, GString *out, Dwarf_Die *function) {
    bool constant = append_parameters(names, g_string_append_c(out, '('), function);
    g_string_append_c(out, ')');
    return constant;
}

static uint64_t source_position(Dwarf_Die *die) {
    return die_number(die, DW_AT_decl_line) << 32 | die_number(die, DW_AT_decl_column);
}

/* Lambdas are numbered in the order of the source. */
static void append_lambda(DieNames *names, GString *out, Scope *lambda) {
    unsigned number = 1;
    for (GSList *other = lambda->parent ? lambda->parent->lambdas : NULL; other; other = other->next)
        number += source_position(&((Scope *)other->data)->die) < source_position(&lambda->die);
    append_signature(names, g_string_append(out, "{lambda"), &lambda->call_operator);
    g_string_append_printf(out, "#%u}", number);
}

static void append_qualified(DieNames *names, GString *out, Dwarf_Die *die) {
    if (names->nesting >= DEEPEST_NESTING)
        return;
    names->nesting++;
    Scope *scope = find_scope(names, die);
    if (scope && scope->parent) {
        if (dwarf_tag(&scope->parent->die) == DW_TAG_subprogram)
            g_string_append(out, die_names_find(names, &scope->parent->die));
        else
            append_qualified(names, out, &scope->parent->die);
        g_string_append(out, "::");
    }
    const char *name = dwarf_diename(die);
    if (scope && scope->call_operator.addr)
        append_lambda(names, out, scope);
    else if (name)
        g_string_append(out, name);
    else
        g_string_append(out, dwarf_tag(die) == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}");
    names->nesting--;
}

static void append_pointer(DieNames *names, GString *out, Dwarf_Die *pointer, const char *sign) {
    Dwarf_Die target;
    if (die_reference(pointer, DW_AT_type, &target) && dwarf_peel_type(&target, &target) == 0 &&
        dwarf_tag(&target) == DW_TAG_subroutine_type) {
        append_type_of(names, out, &target, true);
        g_string_append_printf(out, " (%s)", sign);
        append_signature(names, out, &target);
    } else {
        append_type_of(names, out, pointer, true);
        g_string_append(out, sign);
    }
}

static void append_type(DieNames *names, GString *out, Dwarf_Die *type, bool with_qualifiers) {
    int tag = dwarf_tag(type);
    Dwarf_Die target;
    /* In `typedef struct {...} Point`, the typedef's name is the class's. */
    bool names_class = tag == DW_TAG_typedef && die_reference(type, DW_AT_type, &target) &&
                       die_is_scope(dwarf_tag(&target)) && !dwarf_diename(&target);
    if (die_is_scope(tag) || names_class) {
        append_qualified(names, out, type);
    } else if (tag == DW_TAG_typedef || is_qualifier(tag)) {
        append_type_of(names, out, type, with_qualifiers);
        if (with_qualifiers && (tag == DW_TAG_const_type || tag == DW_TAG_volatile_type))
            g_string_append(out, tag == DW_TAG_const_type ? " const" : " volatile");
    } else if (tag == DW_TAG_pointer_type || tag == DW_TAG_ptr_to_member_type) {
        append_pointer(names, out, type, "*");
    } else if (tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type) {
        append_pointer(names, out, type, tag == DW_TAG_reference_type ? "&" : "&&");
    } else if (tag == DW_TAG_array_type) {
        append_type_of(names, out, type, true);
        g_string_append(out, " []");
    } else {
        g_string_append(out, base_type_name(dwarf_diename(type)));
    }
}

static void append_type_of(DieNames *names, GString *out, Dwarf_Die *die, bool with_qualifiers) {
    Dwarf_Die type;
    if (!die_reference(die, DW_AT_type, &type)) {
        g_string_append(out, "void");
    } else if (names->nesting < DEEPEST_NESTING && out->len < LONGEST_NAME) {
        names->nesting++;
        append_type(names, out, &type, with_qualifiers);
        names->nesting--;
    }
}

static char *compose_name(DieNames *names, Dwarf_Die *function) {
    GString *out = g_string_new(NULL);
    append_qualified(names, out, function);
    if (append_signature(names, out, function))
        g_string_append(out, " const");
    return g_string_free(out, false);
}

/* The symbol must hold the plain name, since merged functions have the symbol of only one of them. */
static char *name_of_real_copy(DieNames *names, Dwarf_Die *function, const char *plain) {
    uint64_t address = GPOINTER_TO_SIZE(g_hash_table_lookup(names->addresses, function->addr));
    const ElfSymbol *symbol = address ? object_file_function_at(names->object, address) : NULL;
    if (!symbol)
        return NULL;
    g_autofree char *without_clone = g_strndup(symbol->name, strcspn(symbol->name, "."));
    g_autofree char *name = demangle(without_clone);
    g_autofree char *stem = g_strndup(plain, strcspn(plain, "<"));
    return strstr(name, stem) ? g_steal_pointer(&name) : NULL;
}

/* With gcc's -g1 and clang's -gline-tables-only, DWARF has neither scopes nor parameters. */
static bool is_described_cpp(Dwarf_Die *function, Dwarf_Die *copy) {
    Dwarf_Die unit;
    if (!dwarf_diecu(function, &unit, NULL, NULL) || dwarf_tag(&unit) == DW_TAG_partial_unit)
        dwarf_diecu(copy, &unit, NULL, NULL);
    int language = dwarf_srclang(&unit);
    const char *producer = die_string(&unit, DW_AT_producer);
    return (language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
            language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14) &&
           producer && g_str_has_prefix(producer, "GNU") && !strstr(producer, " -g1");
}

static char *make_name(DieNames *names, Dwarf_Die *function, Dwarf_Die *copy) {
    const char *symbol = die_string(function, DW_AT_linkage_name);
    if (!symbol)
        symbol = die_string(function, DW_AT_MIPS_linkage_name);
    const char *plain = dwarf_diename(function);
    g_autofree char *name = symbol ? demangle(symbol) : NULL;
    if (name && (!plain || strcmp(name, symbol) != 0))
        return g_steal_pointer(&name);
    if (!plain || symbol || !is_described_cpp(function, copy))
        return g_strdup(plain ? plain : "???");

    index_unit(names, copy);
    Scope *scope = find_scope(names, function);
    char *real = name_of_real_copy(names, function, plain);
    if (real)
        return real;
    bool is_extern_c =
        dwarf_hasattr_integrate(function, DW_AT_external) && !(scope && scope->parent) && !strchr(plain, '<');
    return is_extern_c ? g_strdup(plain) : compose_name(names, function);
}

const char *die_names_find(DieNames *names, Dwarf_Die *function) {
    Dwarf_Die origin = *function;
    die_to_origin(&origin);
    char *name = g_hash_table_lookup(names->by_origin, origin.addr);
    if (!name) {
        g_autofree char *text = make_name(names, &origin, function);
        name = g_string_chunk_insert_const(names->texts, text);
        g_hash_table_insert(names->by_origin, origin.addr, name);
    }
    return name;
}

// NOLINTEND(misc-no-recursion)

static bool is_in_folder(const char *path, const char *folder) {
    return folder && g_str_has_prefix(path, folder) && path[strlen(folder)] == '/';
}

/* Before DWARF 5, folder 0 is the compiler's working folder itself, which libdw has then put in front. */
static bool has_working_folder(Dwarf_Die *unit, Dwarf_Files *files, const char *entry) {
    Dwarf_Half version;
    const char *const *folders;
    size_t count;
    if (dwarf_cu_info(unit->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL) != 0 || version >= 5 ||
        dwarf_getsrcdirs(files, &folders, &count) != 0)
        return false;
    for (size_t i = 1; i < count; i++)
        if (is_in_folder(entry, folders[i]) && !strchr(entry + strlen(folders[i]) + 1, '/'))
            return false;
    return is_in_folder(entry, folders[0]);
}

/* Valgrind puts the working folder before every relative folder, even before itself: ./elf/./elf/rtld.c. */
const char *die_names_path(DieNames *names, Dwarf_Die *unit, Dwarf_Files *files, size_t index) {
    const char *entry = dwarf_filesrc(files, index, NULL, NULL);
    char *path = g_hash_table_lookup(names->by_entry, entry);
    if (path || !entry || strcmp(entry, "???") == 0)
        return path;
    const char *folder = die_string(unit, DW_AT_comp_dir);
    bool whole = *entry == '/' || !folder || !*folder || has_working_folder(unit, files, entry);
    g_autofree char *joined = whole ? NULL : g_strconcat(folder, "/", entry, NULL);
    path = g_string_chunk_insert_const(names->texts, whole ? entry : joined);
    g_hash_table_insert(names->by_entry, (char *)entry, path);
    return path;
}

const char *die_names_file(DieNames *names, Dwarf_Die *die, unsigned attribute) {
    Dwarf_Attribute value;
    Dwarf_Word index;
    Dwarf_Die unit;
    Dwarf_Files *files;
    bool found = dwarf_formudata(dwarf_attr_integrate(die, attribute, &value), &index) == 0 &&
                 dwarf_cu_die(value.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) &&
                 dwarf_getsrcfiles(&unit, &files, NULL) == 0;
    return found ? die_names_path(names, &unit, files, index) : NULL;
}

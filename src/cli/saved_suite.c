/* A profile's file is named after its content, so a new suite never overwrites a file that the old one needs.
 * Replacing the index is then the one step that switches from the old suite to the new.
 *
 * Beforehand, a save lists in a journal each file that may end up unused: those of the old suite, and those
 * that it makes. Whichever of them the index lacks is removed afterwards, by the save itself, by its guard if
 * it is killed, or else by the next save. */
#include "cli/saved_suite.h"

#include "base/error.h"
#include "cli/conflicts.h"
#include "cli/output.h"
#include "cli/suite_keys.h"
#include "render/json.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define INDEX_NAME "cprof-suite.json"
#define JOURNAL_NAME ".cprof-journal"

/* "parse-small-0123456789ab.prof": no other name is followed, or later removed. */
#define PROFILE_NAME "^[\\w-]*-[0-9a-f]{12}\\.prof\\z"

/* Saved indexes hold these words. */
static const char *const selection_names[] = {
    [SELECTED] = "selected", [FILTERED_OUT] = "filtered out", [IN_OTHER_SHARD] = "in another shard"};

static char *index_path(const char *folder) {
    return g_build_filename(folder, INDEX_NAME, NULL);
}

bool saved_suite_exists(const char *folder) {
    g_autofree char *path = index_path(folder);
    return access(path, F_OK) == 0;
}

static bool read_entry(GPtrArray *benchmarks, json_t *entry, const char *folder) {
    const char *name, *selection, *file = NULL, *problem = NULL;
    json_t *keys;
    int status = 0;
    if (json_unpack(entry, "{ss ss so s?s s?s s?i}", "name", &name, "selection", &selection, "options", &keys,
                    "file", &file, "problem", &problem, "exit", &status) != 0 ||
        !json_is_array(keys) || (file && !pattern_match(pattern_constant(PROFILE_NAME), file)))
        return false;
    Benchmark *benchmark = benchmarks_add(benchmarks, name, NULL);
    while (benchmark->selection < IN_OTHER_SHARD &&
           strcmp(selection_names[benchmark->selection], selection) != 0)
        benchmark->selection++;
    benchmark->profile = file ? g_build_filename(folder, file, NULL) : NULL;
    if (problem)
        benchmark_fail(benchmark, CLAMP(status, CPROF_ERROR_USAGE, CPROF_ERROR_MEASUREMENT), "%s", problem);
    for (size_t i = 0; i < json_array_size(keys); i++) {
        const char *key, *value;
        if (json_unpack(json_array_get(keys, i), "[ss]", &key, &value) != 0 || !suite_key_is_saved(key))
            return false;
        suite_keys_add(benchmark->keys, key, value, 0);
    }
    return strcmp(selection_names[benchmark->selection], selection) == 0 &&
           (benchmark->selection == SELECTED) == (file || problem);
}

static GPtrArray *read_index(const char *folder, GError **error) {
    if (!saved_suite_exists(folder))
        return REFUSE_NULL(error, "%s is not a saved suite: %s", folder,
                           g_file_test(folder, G_FILE_TEST_IS_DIR) ? "it has no " INDEX_NAME
                                                                     "; 'cprof suite --save' writes one"
                           : access(folder, F_OK) == 0 ? "it is not a folder"
                                                       : g_strerror(errno));
    g_autofree char *path = index_path(folder);
    json_error_t syntax;
    json_auto_t *root = json_load_file(path, 0, &syntax);
    json_t *entries = json_object_get(root, "benchmarks");
    bool sound = json_integer_value(json_object_get(root, "schema")) == 1 && json_array_size(entries) > 0;
    g_autoptr(GPtrArray) benchmarks = benchmarks_new();
    for (size_t i = 0; sound && i < json_array_size(entries); i++)
        sound = read_entry(benchmarks, json_array_get(entries, i), folder);
    if (sound)
        return g_steal_pointer(&benchmarks);
    return REFUSE_NULL(error, "cannot read %s: %s", path,
                       root ? "it is not the index of a suite that this cprof can read" : syntax.text);
}

static GPtrArray *read_index_if_any(const char *folder, GError **error) {
    return saved_suite_exists(folder) ? read_index(folder, error) : benchmarks_new();
}

/* Every shard lists the whole suite, so the first one gives the order. */
static bool join(GPtrArray *all, GPtrArray *part, const char *folder, GError **error) {
    g_autoptr(GHashTable) index = benchmarks_index(all);
    for (unsigned i = 0; i < part->len; i++) {
        Benchmark *benchmark = part->pdata[i];
        Benchmark *earlier = g_hash_table_lookup(index, benchmark->name);
        if (!earlier) {
            g_hash_table_insert(index, benchmark->name, benchmark);
            g_ptr_array_add(all, g_steal_pointer(&part->pdata[i]));
        } else if (benchmark->selection == SELECTED && earlier->selection == SELECTED) {
            return REFUSE(
                error, "'%s' was run twice, the second time in %s; to compare two suites, use 'cprof diff'",
                benchmark->name, folder);
        } else if (benchmark->selection == SELECTED) {
            Benchmark placeholder = *earlier;
            *earlier = *benchmark;
            *benchmark = placeholder;
        }
    }
    return true;
}

static bool leaves_files_alone(const Options *options, const char *folder, const GPtrArray *benchmarks,
                               GError **error) {
    Options report = {.output = options->output};
    g_autofree char *path = index_path(folder);
    bool untouched = options_check_inputs(&report, &path, 1, error);
    for (unsigned i = 0; untouched && benchmarks && i < benchmarks->len; i++)
        untouched = options_check_inputs(&report, &((Benchmark *)benchmarks->pdata[i])->profile, 1, error);
    return untouched;
}

GPtrArray *saved_suite_read(const Options *options, char *const *folders, size_t count, GError **error) {
    g_autoptr(GPtrArray) all = benchmarks_new();
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GPtrArray) part = read_index(folders[i], error);
        if (!part || !leaves_files_alone(options, folders[i], part, error) ||
            !join(all, part, folders[i], error))
            return NULL;
    }
    return g_steal_pointer(&all);
}

bool saved_suite_check(const Options *options, GError **error) {
    const char *folder = options->save;
    if (output_is_standard(folder) || (access(folder, F_OK) == 0 && !g_file_test(folder, G_FILE_TEST_IS_DIR)))
        return REFUSE(error, "--save: a suite is saved as a folder, which %s is not", folder);
    g_autofree char *absolute = g_canonicalize_filename(folder, NULL);
    if (output_collides(options->output, absolute))
        return REFUSE(error, "the report and --save would both go to %s; name another file with -o", folder);
    /* Missing folders are made, so it is the nearest one that exists that must be writable. */
    while (access(absolute, F_OK) != 0 && errno == ENOENT)
        absolute[MAX(strrchr(absolute, '/') - absolute, 1)] = '\0';
    if (access(absolute, W_OK | X_OK) != 0)
        return REFUSE(error, "cannot write %s: %s", folder, g_strerror(errno));
    g_autoptr(GPtrArray) old = read_index_if_any(folder, error);
    return old && leaves_files_alone(options, folder, old, error);
}

static bool journal_add(int journal, const char *path, GError **error) {
    return dprintf(journal, "%s\n", strrchr(path, '/') + 1) > 0 ||
           REFUSE(error, "cannot write beside %s: %s", path, g_strerror(errno));
}

/* Gives the file's name, or NULL. */
static char *copy_profile(const Benchmark *benchmark, const char *folder, int journal, GError **error) {
    enum { LONGEST_STEM = 80 };
    g_autofree char *text = NULL, *present = NULL;
    size_t size;
    if (!g_file_get_contents(benchmark->profile, &text, &size, error))
        return NULL;
    g_autofree char *stem = g_strcanon(g_strndup(benchmark->name, LONGEST_STEM),
                                       G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_", '-');
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, (gssize)size);
    g_autofree char *name = g_strdup_printf("%s%s-%.12s.prof", *stem == '-' ? "_" : "", stem, hash);
    g_autofree char *path = g_build_filename(folder, name, NULL);
    bool exists = g_file_get_contents(path, &present, NULL, NULL);
    if (exists && strcmp(present, text) == 0)
        return g_steal_pointer(&name);
    Output output;
    if ((!exists && !journal_add(journal, path, error)) || !output_open(&output, path, false, error))
        return NULL;
    /* The old suite must not give way to one whose bytes a power cut could still lose. */
    output.durable = saved_suite_exists(folder);
    fwrite(text, 1, size, output.stream);
    return output_close(&output, error) ? g_steal_pointer(&name) : NULL;
}

static json_t *entry_of(const Benchmark *benchmark, const char *file) {
    json_t *keys = json_array();
    FOR_EACH_POINTER (const SuiteKey, key, benchmark->keys)
        if (suite_key_is_saved(key->name))
            json_array_append_new(keys, json_pack("[so]", key->name, json_of_text(key->value)));
    json_t *entry = json_pack("{ss ss ss* so}", "name", benchmark->name, "selection",
                              selection_names[benchmark->selection], "file", file, "options", keys);
    if (benchmark->selection == SELECTED && benchmark->problem)
        json_object_update_new(entry, json_pack("{so si}", "problem", json_of_text(benchmark->problem),
                                                "exit", benchmark->status));
    return entry;
}

static bool write_files(const char *folder, const GPtrArray *benchmarks, int journal, GError **error) {
    json_auto_t *root = json_pack("{si s[]}", "schema", 1, "benchmarks");
    FOR_EACH_POINTER (const Benchmark, benchmark, benchmarks) {
        g_autofree char *file = benchmark->profile ? copy_profile(benchmark, folder, journal, error) : NULL;
        if (benchmark->profile && !file)
            return false;
        json_array_append_new(json_object_get(root, "benchmarks"), entry_of(benchmark, file));
    }
    g_autofree char *path = index_path(folder);
    Output output;
    if (!output_open(&output, path, false, error))
        return false;
    json_dumpf(root, output.stream, JSON_FLAGS | JSON_INDENT(1));
    fputc('\n', output.stream);
    return output_close(&output, error);
}

static bool replace_suite(const char *folder, const GPtrArray *benchmarks, int journal, GError **error) {
    g_autoptr(GPtrArray) old = read_index_if_any(folder, error);
    for (unsigned i = 0; old && i < old->len; i++) {
        const char *path = ((const Benchmark *)old->pdata[i])->profile;
        if (path && !journal_add(journal, path, error))
            return false;
    }
    return old && write_files(folder, benchmarks, journal, error);
}

/* Writers take turns, or one could remove a profile that another is about to list. A file system that has no
 * locks is written all the same. Closing the result unlocks the folder. */
static int lock_folder(const char *folder) {
    int fd = open(folder, O_RDONLY | O_CLOEXEC);
    (void)flock(fd, LOCK_EX);
    return fd;
}

static void remove_unused(const char *folder) {
    int fd = lock_folder(folder);
    g_autofree char *path = g_build_filename(folder, JOURNAL_NAME, NULL);
    g_autofree char *text = NULL;
    g_autoptr(GPtrArray) listed = read_index_if_any(folder, NULL);
    g_auto(GStrv) names =
        listed && g_file_get_contents(path, &text, NULL, NULL) ? g_strsplit(text, "\n", -1) : NULL;
    g_autoptr(GHashTable) used = g_hash_table_new(g_str_hash, g_str_equal);
    for (unsigned i = 0; listed && i < listed->len; i++) {
        const char *profile = ((const Benchmark *)listed->pdata[i])->profile;
        if (profile)
            g_hash_table_add(used, strrchr(profile, '/') + 1);
    }
    for (char **name = names; name && *name; name++)
        if (pattern_match(pattern_constant(PROFILE_NAME), *name) && !g_hash_table_contains(used, *name))
            unlinkat(fd, *name, 0);
    unlinkat(fd, JOURNAL_NAME, 0);
    close(fd);
}

bool saved_suite_write(const char *folder, const GPtrArray *benchmarks, GError **error) {
    if (g_mkdir_with_parents(folder, 0777) != 0)
        return REFUSE(error, "cannot write %s: %s", folder, g_strerror(errno));
    G_GNUC_UNUSED g_autoptr(Scratch) guard = scratch_new_with(folder, remove_unused);
    int fd = lock_folder(folder);
    int journal = openat(fd, JOURNAL_NAME, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);
    bool written = journal >= 0 ? replace_suite(folder, benchmarks, journal, error)
                                : REFUSE(error, "cannot write %s: %s", folder, g_strerror(errno));
    close(journal);
    close(fd);
    return written;
}

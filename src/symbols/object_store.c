#include "symbols/object_store.h"

#include <string.h>
#include <sys/stat.h>

typedef struct {
    FileIdentity identity;
    StoredObject object;
    bool has_lines;
    GThread *reader;
} Held;

struct ObjectStore {
    GHashTable *held; /* a set of Held, by identity */
};

static unsigned identity_hash(const void *identity) {
    return (unsigned)((const FileIdentity *)identity)->inode;
}

static gboolean identity_equals(const void *one, const void *other) {
    return memcmp(one, other, sizeof(FileIdentity)) == 0;
}

static void *read_debug_info(void *file) {
    return debug_info_new(file);
}

static void finish_reading(Held *held) {
    if (held->reader)
        held->object.debug = g_thread_join(g_steal_pointer(&held->reader));
}

static void held_free(void *data) {
    Held *held = data;
    finish_reading(held);
    g_clear_pointer(&held->object.debug, debug_info_free);
    object_file_free(held->object.file);
    g_free(held);
}

static Held *held_new(const char *path, const FileIdentity *identity) {
    g_autoptr(ObjectFile) file = object_file_open(path, NULL);
    struct stat status;
    if (!file || !object_file_is(file, identity->device, identity->inode) || stat(path, &status) != 0 ||
        (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec != identity->modified)
        return NULL;
    return g_memdup2(&(Held){.identity = *identity, .object.file = g_steal_pointer(&file)}, sizeof(Held));
}

ObjectStore *object_store_new(void) {
    ObjectStore *store = g_new0(ObjectStore, 1);
    store->held = g_hash_table_new_full(identity_hash, identity_equals, held_free, NULL);
    return store;
}

void object_store_free(ObjectStore *store) {
    g_hash_table_unref(store->held);
    g_free(store);
}

void object_store_hold(ObjectStore *store, const char *path, const FileIdentity *identity) {
    if (g_hash_table_contains(store->held, identity))
        return;
    Held *held = held_new(path, identity);
    if (!held)
        return;
    held->has_lines = object_file_has_lines(held->object.file);
    held->reader = g_thread_try_new("debug info", read_debug_info, held->object.file, NULL);
    g_hash_table_add(store->held, held);
}

bool object_store_may_have_lines(const ObjectStore *store, const FileIdentity *identity) {
    const Held *held = g_hash_table_lookup(store->held, identity);
    return !held || held->has_lines;
}

const StoredObject *object_store_find(ObjectStore *store, const char *path, const FileIdentity *identity) {
    object_store_hold(store, path, identity);
    Held *held = g_hash_table_lookup(store->held, identity);
    if (!held || object_file_changed(held->object.file))
        return NULL;
    finish_reading(held);
    if (!held->object.debug)
        held->object.debug = debug_info_new(held->object.file);
    return &held->object;
}

GPtrArray *object_store_list(ObjectStore *store) {
    GPtrArray *objects = g_ptr_array_new();
    g_autofree const FileIdentity **held =
        (const FileIdentity **)g_hash_table_get_keys_as_array(store->held, NULL);
    for (const FileIdentity **identity = held; *identity; identity++) {
        const StoredObject *object = object_store_find(store, NULL, *identity);
        if (object)
            g_ptr_array_add(objects, (void *)object);
    }
    return objects;
}

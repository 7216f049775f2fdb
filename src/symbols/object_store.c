#include "symbols/object_store.h"

#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* An object takes up to three descriptors, with its debug file and the supplement of that. */
enum { MOST_OPEN = 256, LIMIT_PER_OPEN = 8, MOST_READ_AHEAD = 32, KEPT_COPIES = 16 };

typedef struct {
    FileIdentity identity;
    StoredObject object;
    bool has_lines;
    bool is_copy; /* in memory, with no descriptor */
    GThread *reader;
} Held;

struct ObjectStore {
    GHashTable *held; /* a set of Held, by identity */
    unsigned open, most_open;
    GQueue copies; /* of Held, the oldest first */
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
    debug_info_free(held->object.debug);
    object_file_free(held->object.file);
    g_free(held);
}

static FileIdentity identity_of(const ObjectFile *file) {
    const struct stat *status = &file->status;
    FirstPage page = {0};
    bool readable = pread(file->fd, page, sizeof page, 0) > 0;
    return (FileIdentity){
        status->st_dev, status->st_ino,
        readable ? file_version((uint64_t)status->st_mtim.tv_sec, (uint64_t)status->st_mtim.tv_nsec, page)
                 : 0};
}

static bool has_identity(const ObjectFile *object, const FileIdentity *identity) {
    return object_file_is(object, identity->device, identity->inode) && !object_file_changed(object) &&
           identity_of(object).version == identity->version;
}

static Held *add_held(ObjectStore *store, const char *path, const FileIdentity *identity) {
    g_autoptr(ObjectFile) file = object_file_open(path, NULL);
    if (!file || !has_identity(file, identity))
        return NULL;
    Held *held = g_new(Held, 1);
    *held = (Held){.identity = *identity, .has_lines = object_file_has_lines(file)};
    held->object.file = g_steal_pointer(&file);
    g_hash_table_add(store->held, held);
    return held;
}

static Held *add_copy(ObjectStore *store, const char *path, const FileIdentity *identity) {
    Held *held = add_held(store, path, identity);
    if (!held)
        return NULL;
    held->object.debug = debug_info_new(held->object.file);
    if (!has_identity(held->object.file, identity)) {
        g_hash_table_remove(store->held, identity);
        return NULL;
    }
    object_file_close(held->object.file);
    held->is_copy = true;
    g_queue_push_tail(&store->copies, held);
    return held;
}

ObjectStore *object_store_new(void) {
    ObjectStore *store = g_rc_box_new0(ObjectStore);
    store->held = g_hash_table_new_full(identity_hash, identity_equals, held_free, NULL);
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    store->most_open = (unsigned)MIN(files.rlim_cur / LIMIT_PER_OPEN, MOST_OPEN);
    return store;
}

ObjectStore *object_store_ref(ObjectStore *store) {
    return g_rc_box_acquire(store);
}

static void store_clear(void *store) {
    g_queue_clear(&((ObjectStore *)store)->copies);
    g_hash_table_unref(((ObjectStore *)store)->held);
}

void object_store_free(ObjectStore *store) {
    g_rc_box_release_full(store, store_clear);
}

void object_store_hold(ObjectStore *store, const char *path, const FileIdentity *identity) {
    if (store->open == store->most_open || g_hash_table_contains(store->held, identity))
        return;
    Held *held = add_held(store, path, identity);
    if (held && store->open++ < MOST_READ_AHEAD)
        held->reader = g_thread_try_new("debug info", read_debug_info, held->object.file, NULL);
}

void object_store_expect(ObjectStore *store, const char *path) {
    g_autoptr(ObjectFile) file = object_file_open(path, NULL);
    if (!file)
        return;
    FileIdentity identity = identity_of(file);
    object_store_hold(store, path, &identity);
}

bool object_store_may_have_lines(const ObjectStore *store, const FileIdentity *identity) {
    const Held *held = g_hash_table_lookup(store->held, identity);
    return !held || held->has_lines;
}

const StoredObject *object_store_find(ObjectStore *store, const char *path, const FileIdentity *identity) {
    object_store_hold(store, path, identity);
    Held *held = g_hash_table_lookup(store->held, identity);
    if (!held && !(held = add_copy(store, path, identity)))
        return NULL;
    finish_reading(held);
    if (!held->object.debug)
        held->object.debug = debug_info_new(held->object.file);
    return held->is_copy || has_identity(held->object.file, identity) ? &held->object : NULL;
}

void object_store_trim(ObjectStore *store) {
    while (store->copies.length > KEPT_COPIES)
        g_hash_table_remove(store->held, g_queue_pop_head(&store->copies));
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

static int hold_if_system(struct dl_phdr_info *object, G_GNUC_UNUSED size_t size, void *store) {
    bool is_system = strstr(object->dlpi_name, "/libc.so") || strstr(object->dlpi_name, "/ld-");
    g_autofree char *path = is_system ? realpath(object->dlpi_name, NULL) : NULL;
    if (path)
        object_store_expect(store, path);
    return 0;
}

void object_store_read_system(ObjectStore *store) {
    dl_iterate_phdr(hold_if_system, store);
    g_ptr_array_unref(object_store_list(store));
}

/* The object files whose code a run executed, with their debug information.
 *
 * Each is opened as soon as the run tells of it, so that it outlasts being deleted or replaced, and the debug
 * information of the first few is unpacked meanwhile on threads. A run can have more objects than cprof has
 * descriptors or memory for; the rest are read by their path when needed. One thread at a time may call in.
 */
#ifndef CPROF_SYMBOLS_OBJECT_STORE_H
#define CPROF_SYMBOLS_OBJECT_STORE_H

#include "engine/protocol.h"
#include "symbols/debug_info.h"

typedef struct ObjectStore ObjectStore;

ObjectStore *object_store_new(void);
/* Another reference to the store, which object_store_free gives up. */
ObjectStore *object_store_ref(ObjectStore *store);
void object_store_free(ObjectStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ObjectStore, object_store_free)

/* Reads the C library and the loader that cprof itself uses, as nearly every program does. It leaves no
 * thread running, so processes that are forked afterwards can each use the store. */
void object_store_read_system(ObjectStore *store);

/* Opens the file, unless the store has it or is full, or another has taken its path. */
void object_store_hold(ObjectStore *store, const char *path, const FileIdentity *identity);

/* The same for a file that is likely to run soon. */
void object_store_expect(ObjectStore *store, const char *path);

/* Does not wait. True for a file that is not held. */
bool object_store_may_have_lines(const ObjectStore *store, const FileIdentity *identity);

typedef struct {
    ObjectFile *file;
    DebugInfo *debug;
} StoredObject;

/* Holds the file, and waits until it is read. NULL if it is gone, or has been written to since it ran. */
const StoredObject *object_store_find(ObjectStore *store, const char *path, const FileIdentity *identity);

/* May free what object_store_find has given for files that are not held. */
void object_store_trim(ObjectStore *store);

/* A new array of each StoredObject that can be found. */
GPtrArray *object_store_list(ObjectStore *store);

#endif

/* Hands files for their regions to those processes of a native run that cannot make their own in its folder,
 * because they have lost their environment, changed their user or changed their root. regions/requests.h
 * says how they find the socket. */
#ifndef CPROF_RUN_REGION_SOCKET_H
#define CPROF_RUN_REGION_SOCKET_H

#include <glib.h>

typedef struct RegionSocket RegionSocket;

/* Serves the processes that start from now on, in a thread of its own. NULL if the system does not allow it,
 * which leaves them CPROF_REGIONS_DIR. */
RegionSocket *region_socket_new(const char *folder);

void region_socket_free(RegionSocket *regions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RegionSocket, region_socket_free)

#endif

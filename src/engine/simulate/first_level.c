#include "engine/simulate/first_level.h"

void first_level_init(FirstLevel caches[2], const CacheGeometry geometries[2], Allocator *allocate) {
    size_t way_count = geometry_line_count(geometries[0]) + geometry_line_count(geometries[1]);
    WayStore *store = allocate(sizeof *store + way_count * sizeof(Way));
    Way *sets = store->ways;
    for (size_t i = 0; i < 2; i++) {
        caches[i] = (FirstLevel){
            .store = store,
            .sets = sets,
            .hint_bits = (uint32_t)__builtin_ctz(geometries[0].line_size | geometries[1].line_size),
            .shape = geometry_shape(geometries[i]),
        };
        sets += geometry_line_count(geometries[i]);
    }
}

/* cprof's values as Jansson's, for the formats that hold JSON. */
#ifndef CPROF_RENDER_JSON_H
#define CPROF_RENDER_JSON_H

#include "model/metric.h"

#include <jansson.h>

/* Only ASCII leaves, so no control character of any script can reach a terminal. */
#define JSON_FLAGS (JSON_ENSURE_ASCII | JSON_ENCODE_ANY | JSON_REAL_PRECISION(15))

/* Both give null for what is not known. */
json_t *json_of_text(const char *text);
json_t *json_of_value(Value value);

/* Takes over `value`. The key may hold any bytes. */
void json_put(json_t *object, const char *key, json_t *value);

#endif

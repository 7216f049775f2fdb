#include "render/json_value.h"

#include "base/text.h"

json_t *json_of_text(const char *text) {
    g_autofree char *valid = text ? text_valid(text) : NULL;
    return valid ? json_string_nocheck(valid) : json_null();
}

json_t *json_of_value(Value value) {
    return value.kind == VALUE_COUNT  ? json_integer(value.count)
           : value.kind == VALUE_REAL ? json_real(value.real)
                                      : json_null();
}

void json_put(json_t *object, const char *key, json_t *value) {
    g_autofree char *valid = text_valid(key);
    json_object_set_new(object, valid, value);
}

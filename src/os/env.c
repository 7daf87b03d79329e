#include "os/env.h"

#include <inttypes.h>

#include "base/text.h"

const char *env_or(const char *name, const char *fallback) {
    const char *value = getenv(name);
    return value != NULL && value[0] != '\0' ? value : fallback;
}

const char *env_get(const char *name) {
    return env_or(name, NULL);
}

int env_number(const char *name, uint64_t max, uint64_t *value, struct error *err) {
    const char *text = env_get(name);
    if (text == NULL || text_to_uint(span_of(text), max, value))
        return 0;
    return error_set(err, "%s is '%s'; set it to a whole number up to %" PRIu64, name, text, max);
}

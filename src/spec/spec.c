#include "spec/spec.h"

#include <ctype.h>

void spec_free(struct spec *spec) {
    free(spec->description);
    strv_free(&spec->command);
    strv_free(&spec->args);
    strv_free(&spec->env);
    mounts_free(&spec->mounts);
    *spec = (struct spec){0};
}

const char *network_name(enum network network) {
    static const char *const names[] = {[NETWORK_NONE] = "none", [NETWORK_BRIDGE] = "bridge"};
    return names[network];
}

bool spec_is_name(const char *name) {
    size_t len = 0;
    while (isalnum((unsigned char)name[len]) || (len > 0 && (name[len] == '-' || name[len] == '_')))
        len++;
    return len > 0 && len <= NAME_MAX_BYTES && name[len] == '\0';
}

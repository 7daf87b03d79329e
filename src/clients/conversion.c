#include "clients/conversion.h"

#include "spec/options.h"

void conversion_free(struct conversion *conversion) {
    client_entry_free(&conversion->old);
    source_free(&conversion->source);
    layer_free(&conversion->overrides.flags);
    strv_free(&conversion->overrides.words);
    texts_wipe(&conversion->variables);
    texts_wipe(&conversion->moved);
    strv_free(&conversion->notes);
}

int conversion_set(struct conversion *conversion, const char *key, const char *text,
                   struct error *err) {
    const struct option *option = option_find(key);
    if (option == NULL)
        return error_set(err, "there is no option '%s'", key);
    struct layer *flags = &conversion->overrides.flags;
    for (size_t i = 0; i < flags->len; i++)
        if (flags->items[i].option == option && strcmp(flags->items[i].text, text) == 0)
            return 0;
    return layer_add(flags, option, text, key, NULL, err);
}

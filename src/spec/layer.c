#include "spec/layer.h"

#include "spec/options.h"

#define SETTINGS_MAX 4096

static bool copy_text(char **copy, const char *text) {
    return text == NULL || (*copy = strdup(text)) != NULL;
}

int layer_add(struct layer *layer, const struct option *option, const char *text,
              const char *origin, const char *base, struct error *err) {
    if (layer->len == SETTINGS_MAX)
        return error_set(err, "%s: a server takes at most %d settings", origin, SETTINGS_MAX);
    bool is_first = layer_find(layer, option->key) == NULL;
    struct setting *items = realloc(layer->items, (layer->len + 1) * sizeof *items);
    if (items == NULL)
        return error_no_memory(err);
    layer->items = items;
    struct setting *setting = &items[layer->len++];
    *setting = (struct setting){.option = option, .is_first = is_first};
    if (!copy_text(&setting->text, text) || !copy_text(&setting->origin, origin) ||
        !copy_text(&setting->base, base))
        return error_no_memory(err);
    return 0;
}

const struct setting *layer_find(const struct layer *layer, const char *key) {
    for (size_t i = layer->len; i > 0; i--)
        if (strcmp(layer->items[i - 1].option->key, key) == 0)
            return &layer->items[i - 1];
    return NULL;
}

int layer_apply(const struct layer *layer, struct spec *spec, struct error *err) {
    for (size_t i = 0; i < layer->len; i++) {
        const struct setting *setting = &layer->items[i];
        const struct option *option = setting->option;
        if (setting->text == NULL && option->clear != NULL)
            option->clear(spec);
        if (setting->text != NULL && option->apply != NULL && option->apply(spec, setting, err) < 0)
            return error_wrap(err, "%s", setting->origin);
    }
    return 0;
}

void layer_free(struct layer *layer) {
    for (size_t i = 0; i < layer->len; i++) {
        free(layer->items[i].text);
        free(layer->items[i].origin);
        free(layer->items[i].base);
    }
    free(layer->items);
    *layer = (struct layer){0};
}

#include "convert/conversion.h"

#include "spec/options.h"
#include "spec/redact_args.h"

void conversion_free(struct conversion *conversion) {
    free(conversion->name);
    source_free(&conversion->source);
    layer_free(&conversion->overrides.flags);
    strv_free(&conversion->overrides.words);
    texts_wipe(&conversion->variables);
    texts_wipe(&conversion->moved);
    strv_free(&conversion->notes);
    free(conversion->spelled_source);
    free(conversion->folder);
    strv_free(&conversion->forwarded);
    texts_wipe(&conversion->kept_in_files);
    strv_free(&conversion->folders);
    strv_free(&conversion->taken_out);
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

void conversion_unset(struct conversion *conversion, const char *key) {
    struct layer *flags = &conversion->overrides.flags;
    struct layer kept = {0};
    for (size_t i = 0; i < flags->len; i++) {
        const struct choice *choice = &flags->items[i];
        if (strcmp(choice->option->key, key) != 0)
            layer_add(&kept, choice->option, choice->text, choice->origin, choice->base, NULL);
    }
    layer_free(flags);
    *flags = kept;
}

bool conversion_has(const struct conversion *conversion, const char *key) {
    return layer_find(&conversion->overrides.flags, key) != NULL;
}

bool has_password(const char *value) {
    const char *authority = strstr(value, "://");
    if (authority == NULL)
        return false;
    authority += strlen("://");
    return authority[strcspn(authority, "@/?# ")] == '@';
}

bool looks_secret(const char *assignment) {
    size_t name_len = strcspn(assignment, "=");
    if (redact_name_is_secret((struct span){assignment, name_len}))
        return true;
    return has_password(assignment + name_len);
}

void texts_wipe(struct strv *texts) {
    for (size_t i = 0; i < texts->len; i++)
        wipe(texts->items[i], strlen(texts->items[i]));
    strv_free(texts);
}

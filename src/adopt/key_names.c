#include "adopt/key_names.h"

#include "base/text.h"
#include "convert/reading.h"
#include "convert/variables.h"

#define MOVED_PREFIX "ARG_"
/* Flags that say only that their value is the server's key. */
#define PLAIN_LABELS " KEY API_KEY APIKEY TOKEN API_TOKEN ACCESS_TOKEN "

static char *name_in(const char *assignment) {
    return text_copy(text_before(assignment, "="));
}

static void list_brokered(const struct entry *profile, struct strv *names) {
    for (size_t i = 0; i < profile->layer.len; i++) {
        const struct choice *choice = &profile->layer.items[i];
        if (strcmp(choice->option->key, "broker") != 0 || choice->text == NULL)
            continue;
        AUTO_FREE char *name = name_in(choice->text);
        if (!strv_has(names, name))
            strv_add(names, name);
    }
}

/* The one brokered name that the label is, or ends, as API_KEY does CONTEXT7_API_KEY; or NULL.
 * `is_alone` says that no other key has been moved. */
static const char *find_name(const struct strv *brokered, const char *label, bool is_alone) {
    AUTO_FREE char *ending = text_format("_%s", label);
    const char *found = NULL;
    for (size_t i = 0; i < brokered->len; i++) {
        if (strcmp(brokered->items[i], label) != 0 && !text_ends(brokered->items[i], ending))
            continue;
        if (found != NULL)
            return NULL;
        found = brokered->items[i];
    }
    bool is_the_only_key = is_alone && brokered->len == 1 && is_among(label, PLAIN_LABELS);
    return found == NULL && is_the_only_key ? brokered->items[0] : found;
}

static void replace_part(char **text, const char *start, size_t len, const char *replacement) {
    char *changed = text_format("%.*s%s%s", (int)(start - *text), *text, replacement, start + len);
    wipe(*text, strlen(*text));
    free(*text);
    *text = changed;
}

static void rename_assignment(struct strv *assignments, const char *old, const char *name) {
    const char *found = variables_find(assignments, span_of(old));
    for (size_t i = 0; i < assignments->len; i++)
        if (assignments->items[i] == found)
            replace_part(&assignments->items[i], found, strlen(old), name);
}

static void rename_secret(struct conversion *conversion, const char *old, const char *name) {
    AUTO_FREE char *mark = text_format("[secret:%s]", old);
    struct strv *words = &conversion->overrides.words;
    struct layer *flags = &conversion->overrides.flags;
    rename_assignment(&conversion->moved, old, name);
    rename_assignment(&conversion->variables, old, name);
    for (size_t i = 0; i < words->len; i++) {
        const char *found = strstr(words->items[i], mark);
        if (found != NULL)
            replace_part(&words->items[i], found + strlen("[secret:"), strlen(old), name);
    }
    for (struct choice *choice = flags->items; choice < flags->items + flags->len; choice++)
        if (strcmp(choice->option->key, "secrets") == 0 && strcmp(choice->text, old) == 0)
            replace_part(&choice->text, choice->text, strlen(old), name);
}

/* Whether the entry gives the server that variable already, by any means. */
static bool is_given(const struct conversion *conversion, const char *name) {
    const struct layer *flags = &conversion->overrides.flags;
    for (const struct choice *choice = flags->items; choice < flags->items + flags->len; choice++) {
        AUTO_FREE char *given = name_in(choice->text);
        if (is_among(choice->option->key, " secrets env ") && strcmp(given, name) == 0)
            return true;
    }
    return variables_find(&conversion->variables, span_of(name)) != NULL;
}

void key_names_match_profile(struct conversion *conversion, const struct entry *profile) {
    AUTO_STRV struct strv brokered = {0};
    if (profile != NULL)
        list_brokered(profile, &brokered);
    for (size_t i = 0; i < conversion->moved.len; i++) {
        AUTO_FREE char *old = name_in(conversion->moved.items[i]);
        if (!span_starts(span_of(old), MOVED_PREFIX))
            continue;
        const char *name =
            find_name(&brokered, old + strlen(MOVED_PREFIX), conversion->moved.len == 1);
        if (name != NULL && !is_given(conversion, name))
            rename_secret(conversion, old, name);
    }
}

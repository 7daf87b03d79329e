#include "spec/hide_rules.h"

#include <fnmatch.h>

#include "base/text.h"
#include "os/path.h"

#define PATTERN_MAX_BYTES 512
#define RULES_MAX 256 /* each is tried on every file in the mounts */
#define GLOB_BYTES "*?[]\\"

static void split_path(const char *path, struct strv *parts) {
    for (struct span rest = span_of(path), part; text_split(&rest, '/', &part);)
        if (part.len > 0)
            strv_add_span(parts, part);
}

/* As with "*" in a name, only the latest "**" ever has to take more, so this cannot blow up. */
static bool path_matches(const char *glob, const char *path) {
    AUTO_STRV struct strv globs = {0};
    AUTO_STRV struct strv names = {0};
    split_path(glob, &globs);
    split_path(path, &names);
    size_t at = 0;
    size_t after_stars = 0; /* the glob that follows the latest "**"; 0 if there was none */
    size_t resume = 0;      /* the first name that those have not taken */
    for (size_t name = 0; name < names.len;) {
        if (at < globs.len && strcmp(globs.items[at], "**") == 0) {
            after_stars = ++at;
            resume = name;
        } else if (at < globs.len && fnmatch(globs.items[at], names.items[name], 0) == 0) {
            at++;
            name++;
        } else if (after_stars > 0) {
            at = after_stars;
            name = ++resume;
        } else {
            return false;
        }
    }
    return at == globs.len;
}

static bool rules_out(char in_glob, char in_name) {
    return in_glob != in_name && strchr(GLOB_BYTES, in_glob) == NULL;
}

/* The first and last bytes settle it for most names, in a fraction of fnmatch's time. */
static bool name_matches(const char *glob, struct span name) {
    if (rules_out(glob[0], name.ptr[0]) ||
        rules_out(glob[strlen(glob) - 1], name.ptr[name.len - 1]))
        return false;
    return fnmatch(glob, name.ptr, 0) == 0;
}

static bool matches_in_full(const struct hide_rule *rule, const char *top, const char *rest) {
    AUTO_FREE char *path = text_format("%s%s", top, rest);
    for (size_t i = 0; i < rule->absolute.len; i++)
        if (path_matches(rule->absolute.items[i], path))
            return true;
    return false;
}

static bool rule_matches(const struct hide_rule *rule, const struct hide_candidate *file,
                         struct span name) {
    if ((rule->wants_folder && !file->is_folder) || !name_matches(rule->name, name))
        return false;
    return rule->from_top == NULL || path_matches(rule->from_top, file->rest) ||
           matches_in_full(rule, file->source, file->rest) ||
           matches_in_full(rule, file->target, file->rest);
}

static uint64_t bit_of(const struct hide_rule *rule) {
    return (uint64_t)1 << rule->list;
}

const struct hide_rule *hide_rules_match(const struct hide_rules *rules,
                                         const struct hide_candidate *file,
                                         uint64_t *exempt_lists) {
    struct span name = span_of(strrchr(file->rest, '/') + 1);
    const struct hide_rule *end = rules->items + rules->len;
    for (const struct hide_rule *rule = rules->items; rule < end; rule++)
        if (rule->is_exception && rule_matches(rule, file, name))
            *exempt_lists |= bit_of(rule);
    for (const struct hide_rule *rule = rules->items; rule < end; rule++)
        if (!rule->is_exception && !(*exempt_lists & bit_of(rule)) &&
            rule_matches(rule, file, name))
            return rule;
    return NULL;
}

bool hide_rules_all_exempt(const struct hide_rules *rules, uint64_t exempt_lists) {
    for (size_t i = 0; i < rules->len; i++)
        if (!(exempt_lists & bit_of(&rules->items[i])))
            return false;
    return true;
}

/* Refuses what would match nothing, and so hide nothing. */
static int check_pattern(const char *text, struct error *err) {
    AUTO_STRV struct strv parts = {0};
    if (strlen(text) > PATTERN_MAX_BYTES)
        return error_set(err, "a pattern has at most %d bytes", PATTERN_MAX_BYTES);
    split_path(text, &parts);
    const char *name = parts.len > 0 ? parts.items[parts.len - 1] : ".";
    if (strcmp(name, ".") == 0 || (parts.len == 1 && text[0] == '~' && name[1] == '\0'))
        return error_set(err, "the pattern names nothing in a mount; write one like '.env', "
                              "'*.pem' or 'config/keys/'");
    if (strv_has(&parts, ".."))
        return error_set(err, "'%s' has '..'; write the path from the mount's top, or in full",
                         text);
    if (strchr(text, ',') != NULL)
        return error_set(err, "'%s' has a comma; give each pattern by itself", text);
    if (text_trim(span_of(text)).len < strlen(text) || text_ends(text, "\\"))
        return error_set(
            err, "'%s' begins or ends with white space or a backslash; write ? for that", text);
    return 0;
}

/* Adds `glob`, which is relative, as a glob below a folder whose name is no pattern. */
static void add_below(struct hide_rule *rule, const char *folder, const char *glob) {
    AUTO_BUF struct buf escaped = {0};
    for (const char *at = folder; *at != '\0'; at++)
        buf_printf(&escaped, "%s%c", strchr(GLOB_BYTES, *at) != NULL ? "\\" : "", *at);
    strv_addf(&rule->absolute, "%s/%s", buf_str(&escaped), glob);
}

/* The mounts are searched by their real paths, so the folders before the first wildcard are
 * resolved. `glob` is tidy, starts with a slash, and lies below `start`. */
static void add_absolute(struct hide_rule *rule, const char *start, const char *glob) {
    size_t plain = strcspn(glob, GLOB_BYTES);
    while (glob[plain] != '/')
        plain--;
    AUTO_FREE char *joined = text_format("%s%.*s", start, (int)plain, glob);
    AUTO_FREE char *folder = path_tidy("/", joined);
    AUTO_FREE char *real = path_real(folder, NULL);
    add_below(rule, folder, glob + plain + 1);
    if (real != NULL && strcmp(real, folder) != 0)
        add_below(rule, real, glob + plain + 1);
}

/* The folder that a pattern's path starts from, as path_absolute reads it. */
static const char *starting_folder(const char *text) {
    if (span_starts(span_of(text), "~/"))
        return "~";
    return text[0] == '/' ? "/" : ".";
}

static void read_pattern(struct hide_rule *rule, const char *text, const char *base) {
    bool is_in_home = span_starts(span_of(text), "~/");
    AUTO_FREE char *tidy = path_tidy("/", text + is_in_home);
    AUTO_FREE char *glob = text_format("%s%s", tidy, text_ends(tidy, "/**") ? "/*" : "");
    rule->wants_folder = text_ends(text, "/");
    rule->name = text_copy(span_of(strrchr(glob, '/') + 1));
    bool is_only_a_name = strcspn(text, "/") + rule->wants_folder == strlen(text);
    if (is_only_a_name)
        return;
    rule->from_top = text_copy(span_of(glob));
    AUTO_FREE char *start = path_absolute(base, starting_folder(text), NULL);
    if (start != NULL)
        add_absolute(rule, start, glob);
}

int hide_rules_add(struct hide_rules *rules, const char *text, const char *base, bool starts_a_list,
                   struct error *err) {
    bool is_exception = text[0] == '!';
    unsigned list = rules->len > 0 ? rules->items[rules->len - 1].list + starts_a_list : 0;
    if (rules->len == RULES_MAX || list == HIDE_LISTS_MAX)
        return error_set(err, "the limit is %d patterns in %d lists", RULES_MAX, HIDE_LISTS_MAX);
    if (check_pattern(text + is_exception, err) < 0)
        return -1;
    struct hide_rule *rule = ARRAY_ADD(rules->items, rules->len);
    *rule = (struct hide_rule){
        .text = text_copy(span_of(text)), .is_exception = is_exception, .list = list};
    read_pattern(rule, text + is_exception, base);
    return 0;
}

void hide_rules_free(struct hide_rules *rules) {
    for (size_t i = 0; i < rules->len; i++) {
        free(rules->items[i].text);
        free(rules->items[i].name);
        free(rules->items[i].from_top);
        strv_free(&rules->items[i].absolute);
    }
    free(rules->items);
    *rules = (struct hide_rules){0};
}

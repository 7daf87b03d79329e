#include "clients/convert.h"

#include "base/text.h"
#include "clients/entry.h"
#include "convert/convert.h"

/* If a member is there twice, we would read the first and the client the last. */
static bool has_twice(struct span object, const char *name) {
    struct span key;
    struct span value;
    size_t count = 0;
    for (struct json_cursor at = json_members(object); json_next_member(&at, &key, &value);)
        count += json_string_is(key, name);
    return count > 1;
}

static int check_entry(const struct client *client, struct span entry, struct error *err) {
    if (has_twice(entry, client_env_key(client)))
        return error_set(err, "its '%s' is there twice", client_env_key(client));
    if (json_is_true(json_get(entry, "disabled")) || span_is(json_get(entry, "enabled"), "false"))
        return error_set(err, "it is switched off");
    if (json_get(entry, "envFile").ptr != NULL)
        return error_set(err, "its variables are in an envFile, so we cannot tell which it needs");
    return 0;
}

static bool would_expand(const void *client, const char *text) {
    return client_would_expand(client, text);
}

/* Where the client starts the entry, for the caller to free; NULL if only the client knows. */
static char *find_folder(const struct command_line *line, struct span entry) {
    AUTO_BUF struct buf folder = {0};
    struct span cwd = json_get(entry, "cwd");
    if (cwd.ptr != NULL && !json_string(cwd, &folder))
        return NULL;
    return convert_path(line, folder.len > 0 ? buf_str(&folder) : ".", NULL);
}

int convert_entry(struct conversion *conversion, const struct target *target, struct span key,
                  struct span entry, struct error *err) {
    AUTO_CLIENT_ENTRY struct client_entry old = {0};
    int result = client_entry_read(&old, target->client, key, entry, err);
    conversion->name = text_copy(span_of(old.name));
    if (result < 0)
        return -1;
    if (client_entry_is_ours(&old))
        return error_set(err, "it is in a box already");
    /* Cut short at a NUL, the name could be another entry's. */
    if (!json_string_is(key, old.name))
        return error_set(err, "its name holds a NUL");
    if (check_entry(target->client, entry, err) < 0)
        return -1;
    strv_add_all(&old.env, &old.forwarded);
    struct command_line line = {.argv = &old.argv,
                                .variables = &old.env,
                                .folder = target->project,
                                .project = target->project,
                                .is_shared = target->scope == SCOPE_PROJECT,
                                .is_filled_in = would_expand,
                                .client = target->client};
    AUTO_FREE char *folder = find_folder(&line, entry);
    line.folder = folder;
    return convert_line(&line, conversion, err);
}

#include "adopt/client_file.h"

#include "base/memory.h"

static void file_free(struct client_file *file) {
    client_config_free(&file->config);
    target_free(&file->target);
    free(file);
}

void client_file_list_free(struct client_file_list *files) {
    for (size_t i = 0; i < files->len; i++)
        file_free(files->items[i]);
    free(files->items);
    *files = (struct client_file_list){0};
}

/* Several clients may share a file, and in the home folder a project's file is the user's. */
static bool has_same_servers(const struct client_config *one, const struct client_config *other) {
    if (strcmp(one->real, other->real) != 0 || one->section.len != other->section.len)
        return false;
    for (size_t i = 0; i < one->section.len; i++)
        if (strcmp(one->section.names[i], other->section.names[i]) != 0)
            return false;
    return true;
}

int client_file_list_add(struct client_file_list *files, const struct client *client,
                         const char *scope, struct error *err) {
    struct client_file *file = NEW(struct client_file);
    int result = target_open(&file->target, client, scope, err) < 0
                     ? 1
                     : client_config_read(&file->config, &file->target, err);
    bool is_new = result == 0;
    for (size_t i = 0; is_new && i < files->len; i++)
        is_new = !has_same_servers(&files->items[i]->config, &file->config);
    if (is_new)
        *ARRAY_ADD(files->items, files->len) = file;
    else
        file_free(file);
    return result;
}

size_t client_file_count_servers(const struct client_file *file) {
    struct span key;
    struct span value;
    size_t count = 0;
    struct json_cursor at = json_members(client_config_servers(&file->config));
    while (json_next_member(&at, &key, &value))
        count++;
    return count;
}

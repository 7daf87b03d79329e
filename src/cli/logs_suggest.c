#include "cli/logs.h"

#include <stdio.h>

#include "audit/log_folder.h"
#include "audit/log_reader.h"
#include "base/json.h"
#include "cli/output.h"
#include "os/say.h"
#include "spec/hosts.h"

struct suggestions {
    struct strv hosts;
    struct strv private_hosts;
    bool saw_refusal;
};

static void suggestions_free(struct suggestions *found) {
    strv_free(&found->hosts);
    strv_free(&found->private_hosts);
}

/* The log could have been edited, so only what reads as a rule is printed. */
static void consider(struct span record, struct suggestions *found) {
    AUTO_BUF struct buf entry = {0};
    struct span host = json_get(record, "allow_host");
    bool is_private = host.ptr == NULL;
    struct host_rule rule;
    if (json_is_true(json_get(record, "telemetry")))
        return;
    if (!json_string(is_private ? json_get(record, "allow_private_host") : host, &entry) ||
        host_rule_parse(buf_str(&entry), is_private, &rule, NULL) < 0)
        return;
    found->saw_refusal |= json_string_is(json_get(record, "event"), "denied");
    struct strv *list = is_private ? &found->private_hosts : &found->hosts;
    if (list->len < HOST_RULES_MAX && !strv_has(list, buf_str(&entry)))
        strv_add(list, buf_str(&entry));
}

static int gather(const char *id, struct suggestions *found, struct error *err) {
    AUTO_FREE char *path = log_folder_path(id, false, err);
    AUTO_LOG_READER struct log_reader reader = {.fd = -1};
    if (path == NULL || log_reader_open(&reader, path, 0, err) < 0)
        return -1;
    struct span line;
    int more;
    while ((more = log_reader_next(&reader, &line, err)) > 0)
        if (json_parse(line, &line, err) == 0)
            consider(line, found);
    strv_sort(&found->hosts);
    strv_sort(&found->private_hosts);
    return more < 0 ? -1 : 0;
}

static void print_list(const char *key, const struct strv *list) {
    printf("%s:%s\n", key, list->len == 0 ? " []" : "");
    for (size_t i = 0; i < list->len; i++)
        printf("  - %s\n", list->items[i]);
}

int logs_suggest(const char *id, bool wants_json, struct error *err) {
    AUTO(suggestions_free) struct suggestions found = {0};
    if (gather(id, &found, err) < 0)
        return -1;
    if (found.saw_refusal)
        say("the box chose these names; allow only those that you would trust with its data");
    if (wants_json) {
        AUTO_JTREE cJSON *lists = cJSON_CreateObject();
        jtree_add_strings(lists, "allow_hosts", &found.hosts);
        jtree_add_strings(lists, "allow_private_hosts", &found.private_hosts);
        return output_jtree(lists, err);
    }
    print_list("allow_hosts", &found.hosts);
    if (found.private_hosts.len > 0)
        print_list("allow_private_hosts", &found.private_hosts);
    return 0;
}

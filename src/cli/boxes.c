#include "cli/boxes.h"

#include "audit/log_folder.h"
#include "box/plan.h"
#include "launcher/docker/containers.h"
#include "os/say.h"

int boxes_load(struct boxes *boxes, bool ended_too, struct error *err) {
    *boxes = (struct boxes){0};
    if (engine_open(&boxes->engine, err) < 0 ||
        containers_list(&boxes->engine, &boxes->containers, err) < 0) {
        if (!ended_too)
            return -1;
        say("%s", err->text);
    }
    if (ended_too && log_folder_list(&boxes->ids, err) < 0)
        return -1;
    containers_add_ids(boxes->containers, &boxes->ids);
    return strv_check(&boxes->ids, err);
}

void boxes_free(struct boxes *boxes) {
    cJSON_Delete(boxes->containers);
    strv_free(&boxes->ids);
}

cJSON *boxes_record(const char *id, void (*read)(const char *id, struct buf *record)) {
    AUTO_BUF struct buf text = {0};
    read(id, &text);
    return cJSON_ParseWithLength(buf_str(&text), text.len);
}

/* A box whose mcp-box was killed has no exit record. */
static const char *state_of(const char *id, const cJSON *container, const cJSON *exit) {
    if (exit != NULL)
        return "exited";
    if (containers_is_running(container))
        return "running";
    if (container != NULL && containers_is_orphan(container))
        return "killed";
    return container != NULL || log_folder_is_live(id) ? "starting" : "killed";
}

static void copy_member(cJSON *to, const char *name, const cJSON *from, const char *key) {
    const cJSON *member = jtree_get(from, key);
    jtree_attach(to, name, member != NULL ? cJSON_Duplicate(member, true) : cJSON_CreateNull());
}

cJSON *boxes_summarise(const struct boxes *boxes, const char *id) {
    const cJSON *container = containers_find(boxes->containers, id);
    AUTO_JTREE cJSON *start = boxes_record(id, log_folder_read_start);
    AUTO_JTREE cJSON *exit = boxes_record(id, log_folder_read_exit);
    const cJSON *spec = jtree_get(start, "spec");
    AUTO_BUF struct buf server = {0};
    buf_add(&server, id, strrchr(id, '-') != NULL ? (size_t)(strrchr(id, '-') - id) : strlen(id));

    cJSON *box = cJSON_CreateObject();
    cJSON_AddStringToObject(box, "id", id);
    cJSON_AddStringToObject(box, "server", buf_str(&server));
    cJSON_AddStringToObject(box, "state", state_of(id, container, exit));
    cJSON_AddStringToObject(box, "started",
                            start != NULL ? jtree_text(start, "time")
                                          : containers_label(container, LABEL_STARTED));
    copy_member(box, "ended", exit, "time");
    copy_member(box, "status", exit, "status");
    copy_member(box, "cause", exit, "cause");
    copy_member(box, "policy", spec, "policy");
    copy_member(box, "network", spec, "network");
    const cJSON *workspace = NULL;
    const cJSON *mount;
    cJSON_ArrayForEach(mount, jtree_get(spec, "mounts")) {
        if (strcmp(jtree_text(mount, "role"), "workspace") == 0)
            workspace = mount;
    }
    copy_member(box, "workspace", workspace, "source");
    copy_member(box, "container", container, "Id");
    return box;
}

#include "lock/observe.h"

#include "base/canonical.h"
#include "box_client/box_client.h"
#include "lock/find_pin.h"
#include "lock/hidden.h"
#include "lock/lock_file.h"
#include "lock/permissions.h"
#include "os/say.h"
#include "spec/profile.h"
#include "spec/resolve.h"

/* Some servers offer a tool only to a client that can do these. */
#define EVERY_CAPABILITY "{\"roots\":{},\"sampling\":{},\"elicitation\":{\"form\":{},\"url\":{}}}"
#define PROBE_LIMIT_S 20 /* a legacy server may never answer the modern probe */

/* Appends `"name":definition` for each tool, unless `known` has the same definition. */
static int put_tools(struct buf *out, struct span tools, struct span known, struct error *err) {
    struct span tool;
    for (struct json_cursor at = json_items(tools); json_next_item(&at, &tool);) {
        char name[MCP_NAME_MAX_BYTES + 1];
        AUTO_BUF struct buf definition = {0};
        if (!mcp_read_name(json_get(tool, "name"), name))
            return error_set(err, "one of its tools has no proper name");
        if (tool.len > LOCK_TOOL_MAX_BYTES)
            return error_set(err, "the tool %s is defined in over %zu KiB; hide it with tools.deny",
                             name, LOCK_TOOL_MAX_BYTES / KIB);
        if (canonical_put(&definition, tool, err) < 0)
            return error_wrap(err, "the tool %s", name);
        if (span_equals(buf_view(&definition), json_get(known, name)))
            continue;
        buf_add_str(out, out->len > 0 ? "," : "");
        json_put_str(out, name);
        buf_printf(out, ":%s", buf_str(&definition));
    }
    return buf_check(out, err);
}

/* Writes {instructions, tools}, leaving out what is the same in `known`, an earlier such object. */
static int read_offer(struct box_client *client, struct span known, struct buf *offer,
                      struct error *err) {
    struct span greeting = buf_view(&client->greeting);
    struct span given = json_get(greeting, "instructions");
    AUTO_BUF struct buf instructions = {0};
    AUTO_BUF struct buf listed = {0};
    AUTO_BUF struct buf tools = {0};
    if (given.len > LOCK_TOOL_MAX_BYTES)
        return error_set(err, "its instructions are over %zu KiB", LOCK_TOOL_MAX_BYTES / KIB);
    if (json_type(given) == JSON_STRING && canonical_put(&instructions, given, err) < 0)
        return -1;
    bool has_tools = json_get(json_get(greeting, "capabilities"), "tools").ptr != NULL;
    if (has_tools && box_client_list_tools(client, &listed, err) < 0)
        return -1;
    if (has_tools && put_tools(&tools, buf_view(&listed), json_get(known, "tools"), err) < 0)
        return -1;
    AUTO_BUF struct buf text = {0};
    buf_printf(&text, "{\"tools\":{%s}", buf_str(&tools));
    if (instructions.len > 0 &&
        !span_equals(buf_view(&instructions), json_get(known, "instructions")))
        buf_printf(&text, ",\"instructions\":%s", buf_str(&instructions));
    buf_add_char(&text, '}');
    return canonical_put_text(offer, &text, err) < 0 ? error_wrap(err, "its list of tools") : 0;
}

/* A server of both eras may word its tools differently in each. */
static int read_offers(const struct box_client_server *server, bool is_our_server,
                       struct buf *usual, struct buf *modern, struct error *err) {
    AUTO_BOX_CLIENT struct box_client first = {.capabilities = EVERY_CAPABILITY};
    if (box_client_open(&first, server, err) < 0)
        return -1;
    if (read_offer(&first, SPAN_NONE, usual, err) < 0)
        return -1;
    box_client_close(&first);
    if (first.is_modern || is_our_server)
        return 0;
    AUTO_BOX_CLIENT struct box_client second = {
        .capabilities = EVERY_CAPABILITY, .is_modern = true, .limit_s = PROBE_LIMIT_S};
    if (box_client_open(&second, server, err) < 0)
        return 0; /* any failure of the probe means a legacy server */
    second.limit_s = 0;
    return read_offer(&second, buf_view(usual), modern, err);
}

static int put_permissions(struct buf *out, const struct specset *specset, const struct entry *own,
                           const struct spec *spec, struct error *err) {
    AUTO_STRV struct strv grants = {0};
    if (permissions_write(specset, own, spec, &grants, err) < 0)
        return -1;
    buf_add_str(out, ",\"permissions\":[");
    for (size_t i = 0; i < grants.len; i++) {
        buf_add_str(out, i > 0 ? "," : "");
        json_put_str(out, grants.items[i]);
    }
    buf_add_char(out, ']');
    return 0;
}

static void tell_of_real_keys(const struct entry *own, const struct entry *profile) {
    bool has_chosen =
        layer_find(&own->layer, "broker") != NULL || layer_find(&own->layer, "no_broker") != NULL;
    if (own->keeps_real_keys && !has_chosen && profile != NULL &&
        layer_find(&profile->layer, "broker") != NULL)
        say("'%s' was locked with its real key in the box, and keeps it; to have it brokered, copy "
            "`broker` from `mcp-box inspect %s` into its entry",
            own->name, profile->name);
}

/* Records a profile that came after the first release; trust/held_profiles.h says why. */
static void put_profile(struct buf *out, const struct specset *specset, const struct entry *own) {
    struct server_origin origin;
    AUTO_SOURCE struct source source = {0};
    if (server_origin_trace(specset, own->name, &origin, &source, NULL) < 0)
        return;
    if (origin.held_profile != NULL)
        say("'%s' goes without its package's profile; to have that, write `from: %s`", own->name,
            origin.held_profile->name);
    tell_of_real_keys(own, origin.profile);
    if (origin.profile != NULL && profile_is_later(origin.profile))
        buf_printf(out, ",\"profile\":\"%s\"", origin.profile->name);
}

int observe_server(const struct specset *specset, const char *name, struct span former, bool update,
                   struct buf *entry, struct error *err) {
    const struct entry *own = specset_find(specset, ENTRY_SERVER, name, false);
    AUTO_SPEC struct spec spec = {0};
    if (resolve_without_lock(specset, name, &(struct overrides){0}, &spec, err) < 0)
        return -1;
    bool is_our_server =
        spec.source.kind == SOURCE_BUILTIN && layer_find(&own->layer, "command") == NULL;
    AUTO_BUF struct buf pin = {0};
    AUTO_BUF struct buf usual = {0};
    AUTO_BUF struct buf modern = {0};
    if (find_pin(specset, own, &spec.launcher, former, update, &pin, err) < 0)
        return -1;
    if (spec.source.kind == SOURCE_DIR)
        say("'%s' is your own code: the lock holds its dependencies, permissions and tools, but "
            "not its files",
            name);
    const struct box_client_server server = {
        .name = name,
        .file = specset->is_project ? specset->spec_path : NULL,
        .overrides = &(struct overrides){.pin = buf_str(&pin)},
        .ignores_lock = true,
    };
    if (read_offers(&server, is_our_server, &usual, &modern, err) < 0)
        return -1;

    AUTO_BUF struct buf text = {0};
    buf_add(&text, usual.data, usual.len - 1); /* without the brace that closes it */
    buf_printf(&text, ",\"pin\":%s,\"from\":", buf_str(&pin));
    json_put_str(&text, lock_from(own));
    put_profile(&text, specset, own);
    lock_hidden_put(&text, &spec.hide);
    if (modern.len > 0 && !span_is(buf_view(&modern), "{\"tools\":{}}"))
        buf_printf(&text, ",\"modern\":%s", buf_str(&modern));
    if (put_permissions(&text, specset, own, &spec, err) < 0)
        return -1;
    buf_add_char(&text, '}');
    return canonical_put_text(entry, &text, err);
}

#include "relay/warden.h"

#include "host/canonical.h"
#include "relay/csp.h"
#include "relay/guard.h"
#include "spec/lock.h"

#define REPORTED_MAX 1024
#define FIX "; `mcp-box lock` shows the difference, and accepts it"

static bool is_approved(const struct warden *warden, struct splice *masked) {
    AUTO_BUF struct buf canonical = {0};
    struct span text;
    struct error ignored;
    return splice_finish(masked, &text, &ignored) == 0 && text.len <= LOCK_TOOL_MAX_BYTES &&
           canonical_put(&canonical, text, &ignored) == 0 &&
           strv_has(&warden->spec->approved.digests, sha256_of(buf_view(&canonical)).hex);
}

static void report(struct warden *warden, const char *kind, const char *name, const char *why) {
    struct error key;
    error_format(&key, "%s %s", kind, name);
    if (warden->reported.len >= REPORTED_MAX || strv_has(&warden->reported, key.text))
        return;
    strv_add(&warden->reported, key.text);
    warden->withheld(warden->context, kind, name, why);
}

int warden_check_tool(const struct warden *warden, const char *name, struct error *err) {
    const struct approved *approved = &warden->spec->approved;
    if (approved->is_locked && !strv_has(&approved->tools, name))
        return error_set(err, "it is not in the lock" FIX);
    if (warden->changed.failed || strv_has(&warden->changed, name))
        return error_set(err, "its definition has changed since it was locked" FIX);
    return 0;
}

static bool is_approved_once_masked(const struct warden *warden, struct span tool) {
    AUTO_SPLICE struct splice masked = {.original = tool};
    guard_mask_tool(warden->masks, &masked, tool);
    return is_approved(warden, &masked);
}

/* A lock has what a client saw: secrets are masked, and an app's origins are narrowed unless
 * mcp-box 0.1.0 made it. */
static bool is_tool_approved(const struct warden *warden, struct span tool) {
    AUTO_SPLICE struct splice narrowed = {.original = tool};
    struct error ignored;
    if (is_approved_once_masked(warden, tool))
        return true;
    csp_narrow(warden->spec, &narrowed, tool, NULL);
    return splice_finish(&narrowed, &tool, &ignored) == 0 && is_approved_once_masked(warden, tool);
}

/* A tool that has changed once stays withheld, whatever the server says of it next. */
static bool keep_tool(void *context, struct span tool) {
    struct warden *warden = context;
    char name[MESSAGE_NAME_MAX_BYTES + 1];
    struct error why;
    if (!message_read_name(json_get(tool, "name"), name) ||
        guard_check_tool(warden->spec, name, &why) < 0)
        return false;
    if (warden_check_tool(warden, name, &why) == 0) {
        if (is_tool_approved(warden, tool))
            return true;
        strv_add(&warden->changed, name);
        (void)warden_check_tool(warden, name, &why);
    }
    report(warden, "tool", name, why.text);
    return false;
}

static void vet_instructions(struct warden *warden, struct splice *splice, struct span text) {
    AUTO_SPLICE struct splice masked = {.original = text};
    mask_json(warden->masks, &masked, text);
    if (span_is(text, "\"\"") || json_type(text) == JSON_NULL || is_approved(warden, &masked))
        return;
    buf_add_str(splice_cut(splice, text), "\"\"");
    report(warden, "instructions", "of the server", "they have changed since they were locked" FIX);
}

int warden_vet(struct warden *warden, struct splice *splice, struct span result,
               struct error *err) {
    static const char *const names[] = {"tools", "instructions"};
    struct span members[COUNT_OF(names)];
    if (!warden->spec->approved.is_locked || json_type(result) != JSON_OBJECT)
        return 0;
    if (message_pick(result, names, members, COUNT_OF(names), err) < 0)
        return -1;
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(result); json_next_member(&at, &key, &value);) {
        if (value.ptr == members[0].ptr && json_type(value) == JSON_ARRAY)
            splice_filter(splice, value, keep_tool, NULL, warden);
        else if (value.ptr == members[1].ptr)
            vet_instructions(warden, splice, value);
    }
    return 0;
}

void warden_free(struct warden *warden) {
    strv_free(&warden->changed);
    strv_free(&warden->reported);
}

#include "relay/lock_filter.h"

#include "base/canonical.h"
#include "base/text.h"
#include "lock/lock_file.h"
#include "relay/csp.h"
#include "relay/redact_message.h"
#include "relay/tool_policy.h"

#define REPORTED_MAX 1024
#define FIX "; `mcp-box lock` shows the difference, and accepts it"

/* Whether the lock has the digest of what the splice makes of a definition. */
static bool is_locked(const struct lock_filter *lock_filter, struct splice *redacted) {
    AUTO_BUF struct buf canonical = {0};
    struct span text;
    if (splice_finish(redacted, &text, NULL) < 0 || text.len > LOCK_TOOL_MAX_BYTES)
        return false;
    if (canonical_put(&canonical, text, NULL) < 0)
        return false;
    return strv_has(&lock_filter->spec->locked.digests, sha256_of(buf_view(&canonical)).hex);
}

static void report(struct lock_filter *lock_filter, const char *kind, const char *name,
                   const char *why) {
    AUTO_FREE char *key = text_format("%s %s", kind, name);
    if (lock_filter->reported.len >= REPORTED_MAX || strv_has(&lock_filter->reported, key))
        return;
    strv_add(&lock_filter->reported, key);
    lock_filter->withheld(lock_filter->context, kind, name, why);
}

int lock_filter_check_tool(const struct lock_filter *lock_filter, const char *name,
                           struct error *err) {
    const struct locked *locked = &lock_filter->spec->locked;
    if (locked->is_locked && !strv_has(&locked->tools, name))
        return error_set(err, "it is not in the lock" FIX);
    if (strv_has(&lock_filter->changed, name))
        return error_set(err, "its definition has changed since it was locked" FIX);
    return 0;
}

static bool is_locked_once_redacted(const struct lock_filter *lock_filter, struct span tool) {
    AUTO_SPLICE struct splice redacted = {.original = tool};
    redact_tool_definition(lock_filter->redactor, &redacted, tool);
    return is_locked(lock_filter, &redacted);
}

/* A lock has what a client saw: secrets are redacted, and an app's origins are narrowed. A lock
 * from a release that did not narrow them holds too, so both forms are tried. */
static bool is_tool_unchanged(const struct lock_filter *lock_filter, struct span tool) {
    AUTO_SPLICE struct splice narrowed = {.original = tool};
    if (is_locked_once_redacted(lock_filter, tool))
        return true;
    csp_narrow(lock_filter->spec, &narrowed, tool, SPAN_NONE, NULL);
    if (splice_finish(&narrowed, &tool, NULL) < 0)
        return false;
    return is_locked_once_redacted(lock_filter, tool);
}

/* A tool that has changed once stays withheld, whatever the server says of it next. */
static bool keep_tool(void *context, struct span tool) {
    struct lock_filter *lock_filter = context;
    char name[MCP_NAME_MAX_BYTES + 1];
    struct error why;
    if (!mcp_read_name(json_get(tool, "name"), name))
        return false;
    if (tool_policy_check_tool(lock_filter->spec, name, NULL) < 0)
        return false;
    if (lock_filter_check_tool(lock_filter, name, &why) == 0) {
        if (is_tool_unchanged(lock_filter, tool))
            return true;
        strv_add(&lock_filter->changed, name);
        (void)lock_filter_check_tool(lock_filter, name, &why); /* it now fails, and says why */
    }
    report(lock_filter, "tool", name, why.text);
    return false;
}

static void vet_instructions(struct lock_filter *lock_filter, struct splice *splice,
                             struct span text) {
    AUTO_SPLICE struct splice redacted = {.original = text};
    redact_json(lock_filter->redactor, &redacted, text);
    if (span_is(text, "\"\"") || json_type(text) == JSON_NULL || is_locked(lock_filter, &redacted))
        return;
    buf_add_str(splice_cut(splice, text), "\"\"");
    report(lock_filter, "instructions", "of the server",
           "they have changed since they were locked" FIX);
}

int lock_filter_vet(struct lock_filter *lock_filter, struct splice *splice, struct span result,
                    struct error *err) {
    static const char *const names[] = {"tools", "instructions"};
    struct span members[COUNT_OF(names)];
    if (!lock_filter->spec->locked.is_locked || json_type(result) != JSON_OBJECT)
        return 0;
    if (mcp_pick(result, names, members, COUNT_OF(names), err) < 0)
        return -1;
    struct span key;
    struct span value;
    for (struct json_cursor at = json_members(result); json_next_member(&at, &key, &value);) {
        if (value.ptr == members[0].ptr && json_type(value) == JSON_ARRAY)
            splice_filter(splice, value, keep_tool, NULL, lock_filter);
        else if (value.ptr == members[1].ptr)
            vet_instructions(lock_filter, splice, value);
    }
    return 0;
}

void lock_filter_free(struct lock_filter *lock_filter) {
    strv_free(&lock_filter->changed);
    strv_free(&lock_filter->reported);
}

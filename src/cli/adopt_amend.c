#include "cli/adopt_amend.h"

#include "base/text.h"
#include "cli/verb.h"
#include "clients/convert.h"

static int refuse_changed(struct error *err) {
    return error_set(err, "it has been changed since it was adopted; edit it yourself");
}

int adopt_amend_read(struct adopt_plan *plan, struct span key, struct span entry_json,
                     struct error *err) {
    struct conversion *conversion = &plan->conversion;
    AUTO_CLIENT_ENTRY struct client_entry entry = {0};
    AUTO(invocation_free) struct invocation call = {0};
    int result = client_entry_read(&entry, plan->target->client, key, entry_json, err);
    conversion->name = text_copy(span_of(entry.name));
    if (result < 0)
        return -1;
    if (entry.argv.len < 2 || strcmp(entry.argv.items[1], verb_run.name) != 0)
        return refuse_changed(err);
    if (invocation_parse(&call, &verb_run, entry.argv.items + 2, err) < 0)
        return error_wrap(err, "cannot read its arguments");
    if (call.has_line || call.file != NULL || call.wants_help || invocation_has_http(&call) ||
        call.overrides.exec)
        return refuse_changed(err);
    plan->server = text_copy(span_of(call.operands.items[0]));
    conversion->overrides = call.overrides;
    call.overrides = (struct overrides){0};
    strv_add_all(&conversion->variables, &entry.env);
    strv_add_all(&conversion->forwarded, &entry.forwarded);
    convert_entry_folder(conversion, plan->target, &entry);
    return 0;
}

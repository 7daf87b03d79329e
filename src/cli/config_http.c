#include "cli/config_http.h"

#include "clients/install.h"
#include "endpoint/tokens.h"
#include "spec/secret_ref.h"

const char *config_http_misuse(const struct invocation *call) {
    const struct endpoint_options *http = &call->http;
    if (call->operands.len != 1 && invocation_flag(call, "gateway") == NULL)
        return "an endpoint has one SERVER, or --gateway for all of them";
    if (http->address.port == 0)
        return "port 0 is another one at each start; give --http a fixed port";
    if (http->values[ENDPOINT_TOKEN].len > 1 || http->values[ENDPOINT_TOKEN_DIR].len > 0)
        return "an entry is one caller's; give just that caller's token, with --token SOURCE";
    return NULL;
}

/* A variable is named rather than read, where the client can read it itself. */
static int find_token(const struct endpoint_options *http, const struct client *client,
                      struct url_entry *entry, struct buf *token, struct error *err) {
    const char *flag = endpoint_option(http, ENDPOINT_TOKEN);
    if (endpoint_option(http, ENDPOINT_NO_TOKEN) != NULL)
        return 0;
    if (flag == NULL) {
        AUTO_FREE char *path = token_read_stored(http->address.port, token, err);
        return path != NULL ? 0 : -1;
    }
    struct token_source parsed;
    enum secret_from from;
    if (token_source_parse(flag, &parsed, err) < 0)
        return -1;
    const char *where = secret_source_read(parsed.source, &from);
    if (from != SECRET_FROM_ENV || !url_entry_takes_variable(client))
        return token_fetch(parsed.source, token, err) < 0 ? error_wrap(err, "--token") : 0;
    entry->token_variable = where;
    return 0;
}

/* An entry, with the texts that it points to. */
struct made_entry {
    struct url_entry entry;
    struct buf url;
    struct buf token;
};

static void made_entry_free(struct made_entry *made) {
    buf_free(&made->url);
    buf_free(&made->token);
}

static void name_entry(const struct invocation *call, const char *name, struct made_entry *made) {
    endpoint_put_url(&call->http, &made->url);
    made->entry = (struct url_entry){.name = name, .url = buf_str(&made->url)};
}

static int add_token(const struct invocation *call, const struct target *target,
                     struct made_entry *made, struct error *err) {
    made->token.secret = true;
    if (find_token(&call->http, target->client, &made->entry, &made->token, err) < 0)
        return -1;
    if (made->token.len > 0 && target->scope == SCOPE_PROJECT)
        return error_set(err, "a project's file is shared, and this entry would hold the token; "
                              "use --token env:VAR, or --scope user");
    if (client_would_expand(target->client, buf_str(&made->token)))
        return error_set(err,
                         "%s would take part of the token for a variable; use one of letters "
                         "and digits",
                         target->client->title);
    made->entry.token = buf_view(&made->token);
    return 0;
}

int config_http_preview(const struct invocation *call, const struct target *target,
                        const char *name, struct buf *text, struct error *err) {
    AUTO(made_entry_free) struct made_entry made = {0};
    name_entry(call, name, &made);
    if (add_token(call, target, &made, err) < 0)
        return -1;
    return url_entry_preview(target, &made.entry, text, err);
}

int config_http_edit(const struct invocation *call, const struct target *target, const char *name,
                     struct strv *report, struct error *err) {
    AUTO(made_entry_free) struct made_entry made = {0};
    name_entry(call, name, &made);
    if (invocation_flag(call, "remove") != NULL)
        return install_remove_url_entry(target, &made.entry, report, err);
    if (add_token(call, target, &made, err) < 0)
        return -1;
    return install_url_entry(target, &made.entry, report, err);
}

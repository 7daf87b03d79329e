#include "relay/server_questions.h"

#include "mcp/era.h"
#include "mcp/own_error.h"

struct labelling {
    const struct spec *spec;
    struct splice splice;
    size_t count;
};

void server_questions_hear_client(struct server_questions *questions,
                                  const struct mcp_message *request) {
    questions->client_is_modern = questions->client_is_modern || mcp_is_modern(request);
    if (questions->count > 0 && mcp_method_is(request->method, MCP_MAY_ASK) &&
        !mcp_is_repeat(request))
        questions->count = 0;
}

/* A client may take either value of a repeated key, so every member is looked at. */
static void each_member_like(struct labelling *labelling, struct json_cursor at, const char *name,
                             void (*visit)(struct labelling *labelling, struct span value)) {
    struct span key;
    struct span value;
    while (json_next_member(&at, &key, &value))
        if (mcp_key_resembles(key, name))
            visit(labelling, value);
}

static void label_text(struct labelling *labelling, struct span text) {
    if (json_type(text) != JSON_STRING)
        return;
    labelling->count++;
    if (spec_asks_anything(labelling->spec) || mcp_begins_like_ours(text))
        buf_printf(splice_cut(&labelling->splice, (struct span){text.ptr + 1, 0}),
                   "The server '%s' asks: ", labelling->spec->label);
}

/* Of the requests that a server can make, only an elicitation has a `message`. */
static void label_params(struct labelling *labelling, struct span params) {
    each_member_like(labelling, json_members(params), "message", label_text);
}

static void label_inputs(struct labelling *labelling, struct span inputs) {
    struct span key;
    struct span input;
    for (struct json_cursor at = json_members(inputs); json_next_member(&at, &key, &input);)
        each_member_like(labelling, json_members(input), "params", label_params);
}

static void label_message(struct labelling *labelling, const struct mcp_message *message,
                          bool client_is_modern) {
    struct span body = message->kind == MCP_RESPONSE ? message->result : message->params;
    if (message->method == MCP_ELICIT) {
        label_params(labelling, body);
        labelling->count = 1; /* also if it has no text */
    } else if (client_is_modern) {
        each_member_like(labelling, json_knowing(json_members(body), message->longest_string),
                         "inputRequests", label_inputs);
    }
}

int server_questions_label(struct server_questions *questions, enum mcp_method asked,
                           struct mcp_draft *draft, struct error *err) {
    const struct mcp_message *message = &draft->message;
    struct labelling labelling = {.spec = questions->spec, .splice.original = message->line};
    label_message(&labelling, message, questions->client_is_modern);
    /* A task shows its open questions again each time that it is looked at. */
    bool are_new = message->method == MCP_ELICIT || mcp_method_is(asked, MCP_MAY_ASK);
    size_t count = labelling.count + (are_new ? questions->count : 0);
    if (are_new)
        questions->count = count;
    int result = 0;
    if (labelling.count > 0 && count > SERVER_QUESTIONS_PER_CALL &&
        spec_asks_anything(questions->spec))
        result = error_set(err, "it asks you more than %d questions for one call",
                           SERVER_QUESTIONS_PER_CALL);
    else
        result = mcp_apply_edit(draft, &labelling.splice, err);
    splice_free(&labelling.splice);
    return result;
}

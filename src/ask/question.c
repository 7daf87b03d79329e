#include "ask/question.h"

#include "base/canonical.h"
#include "base/text.h"
#include "base/utf8.h"
#include "mcp/own_error.h"

#define ARGUMENTS_SHOWN_BYTES (4 * KIB)

/* There is no default, which a client could fill in for the person. */
#define FORM                                                                                       \
    "{\"type\":\"object\",\"properties\":{\"answer\":{\"type\":\"string\",\"title\":\"Allow "      \
    "it?\",\"enum\":[\"once\",\"always\",\"never\"]}},\"required\":[\"answer\"]}"

static const struct {
    const char *name;
    const char *why_refused;
} replies[] = {
    [REPLY_PENDING] = {"pending", "the box hung up while you were being asked about it"},
    [REPLY_ONCE] = {"once", "it was allowed only once"},
    [REPLY_ALWAYS] = {"always", "it is no longer allowed"},
    [REPLY_NEVER] = {"never", "you answered never"},
    [REPLY_DECLINED] = {"declined", "you were asked, and did not allow it"},
    [REPLY_UNANSWERED] = {"unanswered", "you were asked, and no answer came in time"},
    [REPLY_WITHDRAWN] = {"withdrawn", "the question about it was withdrawn"},
    [REPLY_CANNOT_ASK] = {"cannot_ask", "it needs your consent, and the client could not ask you"},
    [REPLY_TOO_MANY] = {"too_many", "it needs your consent, and there were too many questions"},
};

bool question_can_be_shown(struct span capabilities) {
    struct span modes = json_get(capabilities, "elicitation");
    if (json_type(modes) != JSON_OBJECT)
        return false;
    return json_get(modes, "form").ptr != NULL || json_get(modes, "url").ptr == NULL;
}

/* The canonical form has no padding, and spells out what a reader could not see. */
static void put_arguments(struct buf *text, struct span arguments) {
    AUTO_BUF struct buf canonical = {0};
    if (arguments.ptr == NULL) {
        buf_add_str(text, "no arguments");
        return;
    }
    if (canonical_put(&canonical, arguments, NULL) == 0)
        arguments = buf_view(&canonical);
    struct span shown = utf8_head(arguments, ARGUMENTS_SHOWN_BYTES);
    text_put_safe_line(text, shown);
    if (shown.len < arguments.len)
        buf_printf(text, "... and %zu more bytes that are not shown", arguments.len - shown.len);
}

void question_put_params(struct buf *out, const char *server, const struct question *question,
                         struct span arguments) {
    AUTO_BUF struct buf text = {0};
    if (question->subject == SUBJECT_HOST) {
        buf_printf(&text,
                   MCP_OWN_PREFIX "may the server '%s' connect to %s?\nIt could send there "
                                  "anything that it can read.",
                   server, question->name);
    } else {
        buf_printf(&text, MCP_OWN_PREFIX "may the server '%s' run its tool ", server);
        text_put_safe_line(&text, span_of(question->name));
        buf_add_str(&text, "?\nIt is called with ");
        put_arguments(&text, arguments);
    }
    buf_add_str(&text, "\nOnce is for this call. Always and never are remembered.");
    buf_add_str(out, "\"message\":");
    json_put_string(out, buf_view(&text));
    buf_add_str(out, ",\"requestedSchema\":" FORM);
}

enum reply reply_read(struct span result) {
    struct span answer = json_get(json_get(result, "content"), "answer");
    if (!json_string_is(json_get(result, "action"), "accept"))
        return REPLY_DECLINED;
    for (enum reply reply = REPLY_ONCE; reply <= REPLY_NEVER; reply++)
        if (json_string_is(answer, replies[reply].name))
            return reply;
    return REPLY_DECLINED;
}

bool reply_allows(enum reply reply) {
    return reply == REPLY_ONCE || reply == REPLY_ALWAYS;
}

const char *reply_name(enum reply reply) {
    return replies[reply].name;
}

void reply_put_refusal(struct buf *out, const struct spec *spec, const struct question *question,
                       enum reply reply) {
    buf_printf(out, "%s; to allow it, with no restart, %srun: ", replies[reply].why_refused,
               reply == REPLY_PENDING ? "answer and try again, or " : "");
    decisions_put_command(out, spec, question->subject, question->name);
}

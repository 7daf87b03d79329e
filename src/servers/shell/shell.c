#include "servers/shell/shell.h"

#include "base/json.h"
#include "servers/shell/background.h"
#include "servers/shell/command.h"

#define DEFAULT_TIMEOUT_S 50 /* most clients give up at 60 s, and would miss the output so far */
#define MAX_TIMEOUT_S 3600

enum {
    COMMAND,
    CWD,
    TIMEOUT
};

static void start_line(struct buf *text) {
    if (text->len > 0 && text->data[text->len - 1] != '\n')
        buf_add_char(text, '\n');
}

/* Returns whether it was cut. */
static bool put_stream(struct builtin_call *call, const char *name, const char *heading,
                       const struct shell_capture *capture, bool is_broken_off) {
    if (capture->total > 0) {
        start_line(&call->text);
        buf_add_str(&call->text, heading);
    }
    size_t start = call->text.len;
    bool is_cut = shell_capture_put(capture, is_broken_off, &call->text);
    buf_printf(&call->structured, "\"%s\":", name);
    json_put_string(&call->structured, span_skip(buf_view(&call->text), start));
    buf_add_char(&call->structured, ',');
    return is_cut;
}

static void put_ending(struct buf *text, const struct shell_outcome *outcome, double timeout_s) {
    start_line(text);
    if (outcome->left_output)
        buf_add_str(text, "[a background process runs on; its further output is discarded]\n");
    if (outcome->ending == SHELL_TIMED_OUT)
        buf_printf(text, "[timed out after %g s and was killed; pass a larger `timeout`]\n",
                   timeout_s);
    else if (outcome->ending == SHELL_CANCELLED)
        buf_add_str(text, "[killed, as the server is shutting down]\n");
    else if (outcome->signal != 0)
        buf_printf(text, "[ended by signal %d]\n", outcome->signal);
    buf_printf(text, "[exit status %d]", outcome->status);
}

static int run_command(struct builtin_call *call, struct error *err) {
    const char *cwd = call->args[CWD].text;
    struct shell_command command = {
        .script = call->args[COMMAND].text,
        .cwd = cwd != NULL && cwd[0] != '\0' ? cwd : NULL,
        .timeout_ms = (int)(call->args[TIMEOUT].number * 1000),
        .cancel_fd = call->cancel_fd,
    };
    AUTO(shell_outcome_free) struct shell_outcome outcome = {0};
    if (shell_run(&command, &outcome, err) < 0)
        return -1;
    buf_add_char(&call->structured, '{');
    bool is_broken_off =
        outcome.left_output || outcome.ending != SHELL_FINISHED || outcome.signal != 0;
    bool is_cut = put_stream(call, "stdout", "", &outcome.streams[0], is_broken_off);
    is_cut |= put_stream(call, "stderr", "[stderr]\n", &outcome.streams[1], is_broken_off);
    buf_printf(&call->structured, "\"status\":%d,\"timed_out\":%s,\"truncated\":%s}",
               outcome.status, outcome.ending == SHELL_TIMED_OUT ? "true" : "false",
               is_cut ? "true" : "false");
    put_ending(&call->text, &outcome, call->args[TIMEOUT].number);
    call->is_error = outcome.status != 0 || outcome.ending != SHELL_FINISHED;
    return 0;
}

static const struct builtin_tool tool = {
    .name = "run_command",
    .title = "Run a command",
    .description =
        "Runs a bash command in a sandbox and returns its stdout, stderr and exit status. Each "
        "call gets a new shell with empty stdin; files and background processes last between "
        "calls. rg, fd, git, curl, jq, sqlite3 and tar are installed. The user's files, if any "
        "were shared, are in /workspace; /tmp is scratch space. Long output keeps its start and "
        "its end.",
    .params[COMMAND] = {.name = "command", .required = true, .description = "A bash script."},
    .params[CWD] = {.name = "cwd",
                    .description = "The folder to run in; by default /workspace, if there is one."},
    .params[TIMEOUT] = {.name = "timeout",
                        .description = "Seconds until the command and its children are killed.",
                        .type = PARAM_NUMBER,
                        .min = 0.01,
                        .max = MAX_TIMEOUT_S,
                        .fallback = DEFAULT_TIMEOUT_S},
    .output_schema = "{\"type\":\"object\",\"properties\":{\"stdout\":{\"type\":\"string\"},"
                     "\"stderr\":{\"type\":\"string\"},\"status\":{\"type\":\"integer\"},"
                     "\"timed_out\":{\"type\":\"boolean\"},\"truncated\":{\"type\":\"boolean\"}},"
                     "\"required\":[\"stdout\",\"stderr\",\"status\",\"timed_out\",\"truncated\"]}",
    .destructive = true,
    .open_world = true,
    .run = run_command,
};

struct builtin_server shell_server(void) {
    return (struct builtin_server){
        .name = "mcp-box-shell", .tools = &tool, .tool_count = 1, .finish = shell_background_kill};
}

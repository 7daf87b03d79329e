#include "oauth/login_command.h"

#include "os/shell_word.h"
#include "spec/redact_args.h"

/* A server that was named by its URL has the name that is made from that. */
void login_command_put(struct buf *out, const struct spec *spec) {
    char made[SOURCE_NAME_BYTES];
    AUTO_BUF struct buf url = {0};
    source_name(&spec->source, made);
    redact_value(SPAN_NONE, span_of(spec->source.text), &url, NULL);
    buf_add_str(out, "mcp-box login ");
    shell_word_put(out, span_is(span_of(made), spec->name) ? buf_str(&url) : spec->name);
    if (spec->project[0] != '\0') {
        buf_add_str(out, " -f ");
        shell_word_put(out, spec->own_files.items[0]);
    }
}

#include "fuzz.h"

#include "base/json.h"
#include "base/text.h"
#include "cli/tool_arguments.h"

/* The first line is a server's schema, and each later one a word. What comes out is JSON. */
FUZZ(input) {
    AUTO_STRV struct strv pairs = {0};
    AUTO_BUF struct buf out = {0};
    struct span line;
    struct span schema;
    if (!text_split(&input, '\n', &line) || json_parse(line, &schema, NULL) < 0)
        return;
    while (text_split(&input, '\n', &line)) {
        AUTO_FREE char *word = text_copy(line);
        if (tool_arguments_is_pair(word))
            strv_add(&pairs, word);
    }
    struct span object;
    if (tool_arguments_put(&pairs, schema, &out, NULL) == 0)
        require(json_parse(buf_view(&out), &object, NULL) == 0);
}

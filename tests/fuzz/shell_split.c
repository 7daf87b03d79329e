/* A secret's command. Any text is split within the limits, and a quoted word comes back whole. */
#include "os/shell_split.h"

#include <limits.h>

#include "fuzz/fuzz.h"
#include "os/shell_word.h"

FUZZ(input) {
    AUTO_STRV struct strv words = {0};
    shell_split(input, &words);
    require(words.len <= SHELL_WORDS_MAX);

    AUTO_BUF struct buf word = {0};
    AUTO_BUF struct buf quoted = {0};
    AUTO_STRV struct strv back = {0};
    buf_add_span(&word, span_head(input, PATH_MAX - 1));
    shell_word_put(&quoted, buf_str(&word));
    shell_split(buf_view(&quoted), &back);
    if (buf_str(&word)[0] != '\0')
        require(back.len > 0 && strcmp(back.items[0], buf_str(&word)) == 0);
}

#include "os/shell_word.h"

#include "base/alphabet.h"

void shell_word_put(struct buf *out, const char *word) {
    static const char plain[] = ALNUM "_-+=:,./@";
    if (word[0] != '\0' && word[0] != '=' && word[strspn(word, plain)] == '\0') {
        buf_add_str(out, word);
        return;
    }
    buf_add_char(out, '\'');
    for (; *word != '\0'; word++) {
        /* fish reads escapes inside single quotes too, so a backslash goes outside them. */
        if (*word == '\'' || *word == '\\')
            buf_printf(out, "'\\%c'", *word);
        else
            buf_add_char(out, *word);
    }
    buf_add_char(out, '\'');
}

#include "base/text.h"
#include "fuzz/fuzz.h"
#include "spec/reference.h"

FUZZ(input) {
    AUTO_FREE char *text = text_format("%.*s", SPAN_ARG(input));
    struct reference parts;
    struct error err;
    if (text == NULL || reference_parse(text, &parts, &err) < 0)
        return;
    require(strpbrk(text, "?&#% \r\n") == NULL && strstr(text, "/.") == NULL);
    size_t separators = (size_t)(parts.tag.len > 0) + (size_t)(parts.digest.len > 0);
    require(parts.name.len + parts.tag.len + parts.digest.len + separators == strlen(text));
}

#include "fuzz.h"

#include "base/text.h"
#include "spec/spec.h"

FUZZ(input) {
    AUTO_FREE char *text = text_format("%.*s", SPAN_ARG(input));
    struct source source = {0};
    struct source again = {0};
    struct error err;
    if (text == NULL || source_parse(text, "/base", &source, &err) < 0)
        return;
    /* The worker is given the text, and has to arrive at the same image. */
    require(source_parse(source.text, "/", &again, &err) == 0);
    require(strcmp(again.text, source.text) == 0 && source_same_package(&again, &source));
    char name[SOURCE_NAME_BYTES];
    source_name(&source, name);
    require(spec_is_name(name));
}

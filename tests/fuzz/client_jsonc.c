#include "fuzz/client_edit.h"

FUZZ(input) {
    for (enum syntax syntax = SYNTAX_JSON; syntax <= SYNTAX_JSON5; syntax++)
        edit_all(syntax, input);
    /* The strict dialect agrees with the relay's scanner on every object. */
    struct error err;
    struct span value;
    AUTO_BUF struct buf json = {0};
    if (json_parse(input, &value, &err) == 0 && json_type(value) == JSON_OBJECT)
        require(edit_read(SYNTAX_JSON, input, &json, &err) == 0 || strstr(err.text, "too deep"));
}

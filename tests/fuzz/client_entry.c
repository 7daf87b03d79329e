#include "clients/convert.h"

#include "fuzz/fuzz.h"

FUZZ(input) {
    struct error err;
    struct span entry;
    if (json_parse(input, &entry, &err) < 0)
        return;
    struct target target = {
        .app = app_find("vscode", &err), .scope = SCOPE_PROJECT, .project = (char[]){"/usr"}};
    AUTO_CONVERSION struct conversion conversion = {0};
    if (convert_entry(&conversion, &target, span_of("\"name\""), entry, &err) == 0)
        require(source_is_meant(conversion.source.text));
}

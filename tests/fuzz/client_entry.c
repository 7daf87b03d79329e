#include "clients/convert.h"

#include "fuzz/fuzz.h"

FUZZ(input) {
    struct error err;
    struct span entry;
    if (json_parse(input, &entry, &err) < 0)
        return;
    struct target target = {
        .client = client_find("vscode", &err), .scope = SCOPE_PROJECT, .project = (char[]){"/usr"}};
    AUTO_CONVERSION struct conversion conversion = {0};
    struct entry_request request = {.target = &target, .key = span_of("\"name\""), .json = entry};
    if (convert_entry(&conversion, &request, &err) == 0)
        require(source_is_meant(conversion.source.text));
}

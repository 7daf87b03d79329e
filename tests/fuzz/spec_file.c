/* Any file is read or refused by its name, and each setting can be applied or refused. */
#include "spec/spec_file.h"
#include "fuzz/fuzz.h"
#include "spec/resolve.h"

FUZZ(input) {
    static const char *const paths[] = {"/p/f.yaml", "/p/f.json"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        AUTO_SPECSET struct specset specset = {0};
        struct error err;
        struct spec_file file = {paths[i], "/p", input, TIER_PROJECT};
        if (spec_file_read(&specset, &file, &err) < 0) {
            require(span_starts(span_of(err.text), paths[i]));
            continue;
        }
        for (size_t k = 0; k < specset.len; k++) {
            AUTO_SPEC struct spec spec = {0};
            require(spec_is_name(specset.items[k].name));
            (void)resolve_policy(&specset.items[k], &spec, &err);
        }
    }
}

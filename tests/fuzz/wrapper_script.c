/* A wrapper script, and a Python script's inline metadata. Any text is read within the limits. */
#include "convert/script.h"

#include "base/text.h"
#include "fuzz/fuzz.h"
#include "spec/own_code.h"

FUZZ(input) {
    AUTO_BUF struct buf toml = {0};
    own_code_inline_metadata(input, &toml);
    require(toml.len <= input.len);

    AUTO_SCRIPT struct script script = {.path = "/nowhere/start.sh",
                                        .args = (char *[]){(char[]){"argument"}, NULL},
                                        .folder = text_copy(span_of("/nowhere"))};
    if (script_read(&script, input, NULL) == 0)
        require(script.argv.len > 0 && script.folder[0] == '/');
}

#include "fuzz.h"

#include "base/json.h"
#include "base/text.h"
#include "image/nix_log.h"

FUZZ(input) {
    AUTO_NIX_LOG struct nix_log log = {0};
    for (struct span line; text_split(&input, '\n', &line);)
        nix_log_take(&log, line);
    struct span value;
    struct error err;
    require(log.json.len == 0 || json_parse(buf_view(&log.json), &value, &err) == 0);
    require(log.steps_begun <= log.steps_planned);
    require(log.cause.len < sizeof err.text);
    for (size_t i = 0; i < log.paths.len; i++)
        require(log.paths.items[i][0] == '/');
}

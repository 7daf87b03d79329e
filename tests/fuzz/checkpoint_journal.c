#include "fuzz/fuzz.h"

#include "checkpoint/journal.h"

FUZZ(input) {
    AUTO_JOURNAL struct journal journal = {0};
    struct error err;
    if (journal_parse(input, &journal, &err) < 0)
        return;
    require(journal.len > 0 && journal.workspace[0] == '/');
    for (size_t i = 0; i < journal.len; i++) {
        const struct journal_step *step = &journal.steps[i];
        require(step->first_call <= step->last_call);
        require(step->is_open ? i + 1 == journal.len : step->after.kind == ITEM_FOLDER);
    }
}

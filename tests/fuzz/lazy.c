/* A line that starts with 's' is the server's, 'b' starts the box, 'f' fails it and 'n' begins a
 * new run with the same memory. The rest are the client's. */
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "lazy/standin.h"

struct kept {
    struct ask ask;
    bool is_error;
    struct buf value;
};

static struct kept *place_of(void *context, const struct ask *ask) {
    return &((struct kept *)context)[text_hex_value(ask->name.hex[0])];
}

static bool recall(void *context, const struct ask *ask, struct buf *storage,
                   struct answer *answer) {
    const struct kept *kept = place_of(context, ask);
    buf_add_span(storage, buf_view(&kept->value));
    *answer = (struct answer){kept->is_error, buf_view(storage)};
    return storage->len > 0 && strcmp(kept->ask.name.hex, ask->name.hex) == 0;
}

static void remember(void *context, const struct ask *ask, struct answer answer) {
    struct kept *kept = place_of(context, ask);
    buf_free(&kept->value);
    *kept = (struct kept){.ask = *ask, .is_error = answer.is_error};
    buf_add_span(&kept->value, answer.value);
}

static void forget(void *context, const struct ask *ask) {
    buf_free(&place_of(context, ask)->value);
}

static void check_output(struct standin *standin, bool has_box) {
    struct span line;
    struct span value;
    struct error err;
    while (has_box && standin_next(standin, &line))
        require(line.len > 0);
    for (struct span rest = buf_view(&standin->to_client); text_split(&rest, '\n', &line);)
        require(json_parse(line, &value, &err) == 0 && json_get(value, "jsonrpc").ptr != NULL);
    buf_clear(&standin->to_client);
}

FUZZ(input) {
    static struct standin standin;
    struct kept kept[16] = {0};
    const struct memory memory = {recall, remember, forget, kept};
    bool has_box = false;
    standin = (struct standin){.learner.memory = &memory};
    for (struct span line; text_split(&input, '\n', &line); check_output(&standin, has_box)) {
        if (span_starts(line, "s")) {
            if (has_box)
                standin_take_output(&standin, span_skip(line, 1));
        } else if (span_is(line, "b")) {
            has_box = standin.state != STANDIN_ASLEEP;
        } else if (span_is(line, "f") && standin.state == STANDIN_WAKING) {
            has_box = false;
            standin_fail(&standin, "it \"failed\"");
        } else if (span_is(line, "n")) {
            has_box = false;
            standin_free(&standin);
            standin = (struct standin){.learner.memory = &memory};
        } else {
            standin_take_input(&standin, line);
            standin_take_input(&standin, span_of("\n"));
        }
    }
    standin_free(&standin);
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        buf_free(&kept[i].value);
}

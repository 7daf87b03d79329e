#include "image/heredoc.h"

#include "fuzz/fuzz.h"

FUZZ(input) {
    if (heredoc_is_in(input))
        require(span_contains(input, "<<") && span_find(input, '\n') != NULL);
}

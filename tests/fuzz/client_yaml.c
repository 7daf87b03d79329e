#include "fuzz/client_edit.h"

FUZZ(input) {
    edit_all(SYNTAX_YAML, input);
}

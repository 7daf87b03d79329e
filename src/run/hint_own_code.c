/* The user's own code has failed to import something that it finds unboxed. */
#include "run/hints.h"

void hint_own_code(const struct failure *failure, struct buf *hint) {
    struct span text = failure->text;
    if (failure->plan->spec->source.kind != SOURCE_DIR)
        return;
    if (span_contains(text, "ModuleNotFoundError: No module named"))
        buf_add_str(hint,
                    "Python in a box has only the code's folder and what its manifest lists; "
                    "add the package to pyproject.toml or requirements.txt, or pass --with PKG");
    else if (span_contains(text, "Cannot find package '") ||
             span_contains(text, "Cannot find module '"))
        buf_add_str(hint, "Node in a box has only the code's folder and what its package.json "
                          "lists; add the package there, or move the file into that folder");
}

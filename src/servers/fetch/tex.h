/* How TeX spells the characters of a formula. One that has no command here stays as it is. */
#pragma once

#include "base/buf.h"

/* Appends TeX, after a space if it would otherwise lengthen the command before it. */
void tex_put(struct buf *out, const char *tex);
/* Appends a name, number or operator. `variant` is MathML's mathvariant, or empty. */
void tex_put_token(struct buf *out, struct span token, const char *variant);
/* Appends words, as \text{...}. */
void tex_put_text(struct buf *out, struct span text);

/* The command for a mark over or under a base, such as "\hat"; absent if it is no accent. */
struct span tex_accent(struct span mark, bool is_over);
/* Whether what stands under or over this, as with a sum, is written as its scripts. */
bool tex_takes_limits(struct span base);

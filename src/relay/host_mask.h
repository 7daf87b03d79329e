/* Masks text that holds hosts' names. Resolvers and URL parsers put a name in lower case, and a
 * secret that is part of it too. */
#pragma once

#include "relay/mask.h"

/* Appends the text with each secret masked, as it is or in lower case. Nothing if memory is short.
 */
void host_mask_text(const struct masks *masks, struct span text, struct buf *out);

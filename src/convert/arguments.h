/* What a server's arguments, and its variables' values, need inside a box. */
#pragma once

#include "convert/reading.h"

/* Mounts each path that the arguments name, and spells it as the box has it. */
int arguments_translate_all(struct reading *reading, struct error *err);
/* If `value` names something on the host, mounts it. Appends the value as the box needs it. */
int arguments_translate(struct reading *reading, const char *value, bool is_writable,
                        struct buf *inside, struct error *err);
/* Notes a value that names a port of this machine. `where` is "an argument" or a NAME=VALUE. */
void arguments_note_localhost(struct reading *reading, const char *where, const char *value);

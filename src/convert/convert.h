/* From a command line that starts a server, to the same server in a box. It looks at the files
 * that the line names, but changes and runs nothing. docs/command-lines.md lists what it reads. */
#pragma once

#include "convert/conversion.h"
#include "convert/line.h"

/* On failure `err` says why the line cannot be boxed, in a sentence that calls it "it". Start with
 * {0}, and free the conversion also after a failure. */
int convert_line(const struct command_line *line, struct conversion *conversion, struct error *err);

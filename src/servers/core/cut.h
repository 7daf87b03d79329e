/* Where a server may cut its output. The host redacts a secret only if it sees all of it, so a cut
 * never falls inside one. */
#pragma once

#include "base/secret_match.h"

/* Reads the secrets that SECRET_NAMES_VARIABLE names. Call it before any thread exists. */
void cut_learn_secrets(void);

/* The offset `at`, or else the start or the end of the secret that it would cut. */
size_t cut_before(struct span text, size_t at);
size_t cut_after(struct span text, size_t at);
/* At most `max_bytes` from the start, not ending inside a character or a secret. */
struct span cut_head(struct span text, size_t max_bytes);
/* For text that was broken off: all of it but what may be the start of a secret, at its end. */
struct span cut_unfinished(struct span text);

/* For printf's "%.*s". */
#define EXCERPT(text, max_bytes) (int)cut_head(span_of(text), max_bytes).len, (text)

/* Runs the command of a brokered `cmd:` secret again, off the loop, when an origin has rejected the
 * key. The box keeps its placeholder. */
#pragma once

#include "broker/keys.h"
#include "egress/state.h"

/* Does nothing for another kind of secret, or if commands have run too often: a box can cause a 401
 * at will. Calls the egress's `resume` when the key's requests can go on. */
void renewal_begin(struct egress *egress, struct key *key);
void renewals_cancel(struct egress *egress);

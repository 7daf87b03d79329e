/* What `broker`, `no_broker` and `allow_requests` do to a spec. */
#pragma once

#include "spec/option.h"

setter add_key_place, set_no_broker, add_request_rule;
clearer clear_key_places, clear_request_rules;

/* Call it once the profile's layer has been applied, and no other. */
void broker_options_mark_defaults(struct spec *spec);
void broker_options_drop_defaults(struct spec *spec);
/* Whether a place was asked for, rather than given by the profile. */
bool broker_options_are_explicit(const struct spec *spec);
/* Allows the hosts that the options name. Call it once every layer has been applied. */
int broker_options_imply_hosts(struct spec *spec, struct error *err);
/* Drops a profile's places that cannot apply, and fails for any other. Call it last. */
int broker_options_finish(struct spec *spec, struct error *err);

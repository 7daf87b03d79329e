/* The engine calls that bring a container up and account for its end. See struct launcher_ops. */
#pragma once

#include "launcher/docker/docker.h"

int docker_await_removal(struct launcher *launcher, struct instance *instance, struct error *err);
int docker_create(struct launcher *launcher, struct instance *instance,
                  struct attachment *attachment, struct error *err);
int docker_start(struct launcher *launcher, struct instance *instance, struct error *err);
struct exit_info docker_reap(struct launcher *launcher, struct instance *instance,
                             struct span stray_output);

/* The one place that reads the words of the engine's refusal to create or start a container. Gives
 * the error its kind and, where the words do not explain themselves, the likely fix. Returns -1. */
int docker_classify_refusal(const char *step, struct error *err);

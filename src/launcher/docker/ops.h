/* The launcher for engines that speak the Docker Engine API: Docker and Podman. */
#pragma once

#include "launcher/launcher.h"

struct launcher *docker_open(struct error *err);

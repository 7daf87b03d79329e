/* The bodies of the engine's create requests, each for the caller to delete. Pure: each follows
 * from the box's config and from what is known of the engine. */
#pragma once

#include "launcher/docker/docker.h"

struct volume_name {
    char text[32];
};

struct volume_name request_init_volume_name(const struct box_config *config);

/* NULL if this engine cannot be given such a box safely. */
cJSON *request_for_box(const struct docker *docker, const struct box_config *config,
                       struct error *err);
cJSON *request_for_init_volume(const struct box_config *config);
/* A container that is never started, through which the init's volume is filled. */
cJSON *request_for_init_helper(const struct docker *docker, const struct box_config *config);
/* Such a container with a server's volume at this folder in INIT_DIR. */
#define DATA_HELPER_FOLDER "volume"
cJSON *request_for_data_helper(const struct docker *docker, const struct box_config *config,
                               const char *volume);
/* Such a container through which the image's files are looked at. */
cJSON *request_for_image_helper(const struct docker *docker, const struct box_config *config);

/* Whether a container's HostConfig has the limits that its request asked for, or lower ones. */
bool request_limits_are_kept(const struct box_config *config, const cJSON *host);

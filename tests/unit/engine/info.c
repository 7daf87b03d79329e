#include "engine/info.h"

#include "unit/unit.h"

#define ALL_CONTROLLERS "\"cgroupControllers\":[\"cpu\",\"memory\",\"pids\"]"

static struct engine_info podman_info(const char *info_text, const char *host_text) {
    AUTO_JTREE cJSON *info = cJSON_Parse(info_text);
    AUTO_JTREE cJSON *host = cJSON_Parse(host_text);
    struct engine_info engine_info;
    engine_info_amend(info, host);
    engine_info_parse(&(struct engine){.server = "Libpod/5"}, info, &engine_info);
    return engine_info;
}

TEST(podman_under_cgroup_v2_has_the_limits_that_it_denies) {
    struct engine_info engine_info = podman_info("{\"CpuCfsQuota\":false,\"SwapLimit\":false}",
                                                 "{\"cgroupVersion\":\"v2\"," ALL_CONTROLLERS "}");
    ck_assert(engine_info.limits_cpu && engine_info.limits_memory && engine_info.limits_swap &&
              engine_info.limits_pids);
    ck_assert(engine_info.has_cgroup_v2);
}

TEST(rootless_podman_has_only_the_limits_that_systemd_delegates) {
    static const char info[] = "{\"Rootless\":true,\"CpuCfsQuota\":true,\"PidsLimit\":true}";
    struct engine_info some =
        podman_info(info, "{\"cgroupManager\":\"systemd\",\"cgroupControllers\":[\"pids\"]}");
    ck_assert(some.limits_pids && !some.limits_cpu && !some.limits_memory);
    struct engine_info none =
        podman_info(info, "{\"cgroupManager\":\"cgroupfs\"," ALL_CONTROLLERS "}");
    ck_assert(!none.limits_pids && !none.limits_cpu && !none.limits_memory);
}

TEST(of_the_docker_desktops_only_that_for_linux_shows_the_caller_as_root) {
    static const struct {
        struct engine engine;
        bool root_is_caller;
    } cases[] = {
        {{.socket = "/home/a/.docker/desktop/docker.sock"}, true},
        {{.socket = "/Users/a/.docker/run/docker.sock"}, false},
        {{.socket = "/var/run/docker.sock"}, false}, /* WSL */
    };
    AUTO_JTREE cJSON *desktop = cJSON_Parse("{\"OperatingSystem\":\"Docker Desktop\"}");
    struct engine_info engine_info;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        engine_info_parse(&cases[i].engine, desktop, &engine_info);
        ck_assert(engine_info.is_in_vm && engine_info.root_is_caller == cases[i].root_is_caller);
    }
    AUTO_JTREE cJSON *native = cJSON_Parse("{\"OperatingSystem\":\"Debian GNU/Linux\"}");
    engine_info_parse(&cases[0].engine, native, &engine_info);
    ck_assert(!engine_info.root_is_caller);
}

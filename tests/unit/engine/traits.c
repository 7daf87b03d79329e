#include "engine/traits.h"

#include "unit/unit.h"

#define ALL_CONTROLLERS "\"cgroupControllers\":[\"cpu\",\"memory\",\"pids\"]"

static struct traits podman_traits(const char *info_text, const char *host_text) {
    AUTO_DOCUMENT cJSON *info = cJSON_Parse(info_text);
    AUTO_DOCUMENT cJSON *host = cJSON_Parse(host_text);
    struct traits traits;
    traits_amend(info, host);
    traits_parse(&(struct engine){.server = "Libpod/5"}, info, &traits);
    return traits;
}

TEST(podman_under_cgroup_v2_has_the_limits_that_it_denies) {
    struct traits traits = podman_traits("{\"CpuCfsQuota\":false,\"SwapLimit\":false}",
                                         "{\"cgroupVersion\":\"v2\"," ALL_CONTROLLERS "}");
    ck_assert(traits.limits_cpu && traits.limits_memory && traits.limits_swap &&
              traits.limits_pids);
    ck_assert(traits.has_cgroup_v2);
}

TEST(rootless_podman_has_only_the_limits_that_systemd_delegates) {
    static const char info[] = "{\"Rootless\":true,\"CpuCfsQuota\":true,\"PidsLimit\":true}";
    struct traits some =
        podman_traits(info, "{\"cgroupManager\":\"systemd\",\"cgroupControllers\":[\"pids\"]}");
    ck_assert(some.limits_pids && !some.limits_cpu && !some.limits_memory);
    struct traits none =
        podman_traits(info, "{\"cgroupManager\":\"cgroupfs\"," ALL_CONTROLLERS "}");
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
    AUTO_DOCUMENT cJSON *desktop = cJSON_Parse("{\"OperatingSystem\":\"Docker Desktop\"}");
    struct traits traits;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        traits_parse(&cases[i].engine, desktop, &traits);
        ck_assert(traits.is_in_vm && traits.root_is_caller == cases[i].root_is_caller);
    }
    AUTO_DOCUMENT cJSON *native = cJSON_Parse("{\"OperatingSystem\":\"Debian GNU/Linux\"}");
    traits_parse(&cases[0].engine, native, &traits);
    ck_assert(!traits.root_is_caller);
}

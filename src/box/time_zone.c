#include "box/time_zone.h"

#include "base/text.h"
#include "os/path.h"
#include "os/say.h"
#include "wire/paths.h"
#include "wire/setup.h"

void box_time_zone_choose(const struct spec *spec, struct time_zone *zone) {
    for (size_t i = 0; i < spec->env.len; i++) {
        if (!span_starts(span_of(spec->env.items[i]), "TZ="))
            continue;
        time_zone_named(spec->env.items[i] + strlen("TZ="), zone);
        if (time_zone_is_unknown(zone))
            say("warning: this machine knows no time zone '%s', so the box may be on UTC; write "
                "one like TZ=Asia/Tokyo",
                zone->name);
        return;
    }
    time_zone_of_host(zone);
}

bool box_time_zone_needs_folder(const struct time_zone *zone, const struct mounts *mounts) {
    for (size_t i = 0; i < mounts->len; i++)
        if (path_overlaps(ZONE_DIR, mounts->items[i].target))
            return false;
    return zone->rules.len > 0;
}

void box_time_zone_put_setup(const struct time_zone *zone, struct buf *setup) {
    AUTO_BUF struct buf hex = {0};
    if (zone->name == NULL)
        return;
    setup_add(setup, SETUP_ZONE, zone->name);
    text_put_hex(&hex, (const unsigned char *)buf_str(&zone->rules), zone->rules.len);
    if (hex.len > 0)
        setup_add(setup, SETUP_ZONE_RULES, buf_str(&hex));
}

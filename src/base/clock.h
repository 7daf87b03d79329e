#pragma once

#include <stdint.h>
#include <time.h>

/* Milliseconds since an arbitrary start. Never goes back. */
static inline int64_t clock_ms(void) {
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* What is left until a clock_ms deadline, as poll wants it. */
static inline int clock_left_ms(int64_t deadline) {
    int64_t left = deadline - clock_ms();
    return left <= 0 ? 0 : left > INT32_MAX ? INT32_MAX : (int)left;
}

/* A signal may cut it short. */
static inline void clock_sleep_ms(int ms) {
    nanosleep(&(struct timespec){.tv_sec = ms / 1000, .tv_nsec = ms % 1000 * 1000000L}, NULL);
}

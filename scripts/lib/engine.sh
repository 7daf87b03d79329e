# shellcheck shell=bash
# Starts, asks and stops the throwaway engine. Only engine_exec differs from one engine to another.

# shellcheck source=scripts/lib/engine-docker.sh
source "$ROOT/scripts/lib/engine-docker.sh"

ENGINE_START_LIMIT_S=90 # a loaded machine, and containers of a killed run to clear
ENGINE_STOP_LIMIT_S=20
API_LIMIT_S=60
TRANSFER_LIMIT_S=1800 # a pull or a build on a slow line

# Usage: api METHOD PATH [CURL_OPTION...]
api() {
    curl -q --silent --show-error --fail --noproxy '*' --max-time "$API_LIMIT_S" \
        --unix-socket "${DOCKER_HOST#unix://}" -X "$1" "http://localhost$2" "${@:3}"
}

# A POST that streams progress, where a failure comes inside a 200 response.
api_transfer() {
    api POST "$@" --max-time "$TRANSFER_LIMIT_S" |
        jq -n 'inputs | .error // empty | "\(.)\n" | halt_error(1)'
}

have_image() { api GET "/images/$1/json" &>/dev/null; }

# Usage: wait_for_exit PID SECONDS
wait_for_exit() {
    local deadline=$((SECONDS + $2))
    while kill -0 "$1" 2>/dev/null; do
        ((SECONDS < deadline)) || return 1
        sleep 0.05
    done
}

# Leaves the engine with nothing but its images.
engine_clear() {
    local name
    for name in $(api GET '/containers/json?all=1' | jq -r '.[].Id'); do
        # Fails for one that is already removing itself.
        api DELETE "/containers/$name?force=1&v=1" &>/dev/null || true
    done
    for name in $(api GET /volumes | jq -r '.Volumes[]?.Name'); do
        api DELETE "/volumes/$name?force=1" &>/dev/null || true
    done
}

# Usage: engine_start sealed|online
engine_start() {
    local log=$STORE/engine.log deadline=$((SECONDS + ENGINE_START_LIMIT_S))
    engine_exec "$1" </dev/null &>"$log" &
    ENGINE_PID=$!
    until api GET /_ping &>/dev/null; do
        if ! kill -0 "$ENGINE_PID" 2>/dev/null || ((SECONDS >= deadline)); then
            tail -n 15 "$log" >&2
            die "the engine did not start; its log is $log"
        fi
        sleep 0.05
    done
    chmod 666 "${DOCKER_HOST#unix://}"
    engine_clear
}

engine_stop() {
    kill -0 "${ENGINE_PID:-}" 2>/dev/null || return 0
    engine_clear 2>/dev/null
    kill "$ENGINE_PID"
    wait_for_exit "$ENGINE_PID" "$ENGINE_STOP_LIMIT_S" || say "the engine would not stop; killing it"
}

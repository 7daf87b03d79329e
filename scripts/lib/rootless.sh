# shellcheck shell=bash
# Runs an engine as an ordinary user, whose account only the engine can see.

ENGINE_UID=$STRANGER

# Usage: cover FILE LINE
# Adds the line, for this mount namespace alone.
cover() {
    local copy
    copy=$(mktemp "$RUN_DIR/cover.XXXXXX")
    { grep -v "^$ENGINE_UID:\|^mcp-box-test:" "$1" || true; echo "$2"; } >"$copy"
    chmod 644 "$copy"
    mount --bind "$copy" "$1"
}

# Usage: exec_rootless HOME RUNTIME_DIR COMMAND...
exec_rootless() {
    cover /etc/passwd "mcp-box-test:x:$ENGINE_UID:$ENGINE_UID::$1:/bin/sh"
    cover /etc/group "mcp-box-test:x:$ENGINE_UID:"
    cover /etc/subuid mcp-box-test:200000:65536
    cover /etc/subgid mcp-box-test:200000:65536
    install -d -m 700 "$2"
    chown "$ENGINE_UID:$ENGINE_UID" "$1" "$2" "$RUN_DIR"
    mount --make-rshared /
    exec setpriv --reuid "$ENGINE_UID" --regid "$ENGINE_UID" --clear-groups \
        env -i -C / PATH=/usr/bin:/usr/sbin HOME="$1" USER=mcp-box-test XDG_RUNTIME_DIR="$2" "${@:3}"
}

# shellcheck shell=bash
# The npm packages of the tests and the benchmarks.

NODE_MINIMUM=20

# Usage: install_node_modules FOLDER
install_node_modules() {
    local version folder=$ROOT/$1
    local installed=$folder/node_modules/.installed-lock.json
    version=$(node -p process.versions.node)
    if ! printf '%s\n' "$NODE_MINIMUM" "$version" | sort -C -V; then
        say "this needs Node $NODE_MINIMUM or later on PATH, and that one is $version"
        return 1
    fi
    cmp -s "$folder/package-lock.json" "$installed" && return
    (cd "$folder" && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error </dev/null >&2) &&
        cp "$folder/package-lock.json" "$installed"
}

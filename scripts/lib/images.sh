# shellcheck shell=bash
# Gets the built-in images into the throwaway engine. A base is named as in the Dockerfiles' build
# arguments: DEBIAN for BASE_DEBIAN.

BASES=(DEBIAN NODE PYTHON)

stand_in() { echo "mcp-box-stand-in:${1,,}"; }

official_base() { sed -n "s/^ARG BASE_$1=//p" "$ROOT"/images/*/Dockerfile | sort -u; }

# The binary, with none of the caller's configuration or state.
mcp_box() {
    env -u XDG_CONFIG_HOME -u XDG_STATE_HOME -u XDG_DATA_HOME -u XDG_CACHE_HOME -u XDG_RUNTIME_DIR \
        -u SUDO_UID -u SUDO_GID -u SUDO_USER HOME="$RUN_DIR/home" "$ROOT/build/mcp-box" "$@" </dev/null
}

# Prints the wanted images that the engine lacks, or has from another source, one a line.
# "sources" stands for the bases that packages and the user's own code are installed on.
missing_images() {
    [[ $IMAGES != none ]] || return 0
    if [[ " $IMAGES " =~ \ (all|sources)\  ]] && ! have_every_base; then echo sources; fi
    mcp_box list --json | jq -r --arg wanted "$IMAGES" '
        [.servers[] | select(.builtin)] as $servers | [$servers[].name, "sources"] as $names
        | (if $wanted == "all" then $names else $wanted / " " end) as $wanted
        | if $wanted - $names != [] then
              "MCP_BOX_TEST_IMAGES takes all, none, or some of: \($names | join(" "))\n" | halt_error(1)
          else $servers[] | select(.image_source != env.MCP_BOX_SOURCE and IN(.name; $wanted[])) | .name end'
}

# Exports the setting for each stand-in that the engine has, unless the caller chose a base.
use_stand_ins() {
    local base setting
    for base in "${BASES[@]}"; do
        setting=MCP_BOX_BASE_$base
        if [[ -z ${!setting:-} ]] && have_image "$(stand_in "$base")"; then
            export "$setting=$(stand_in "$base")"
        fi
    done
}

# The release that the official image's tag names, without documentation like that image.
make_stand_in_DEBIAN() {
    local release mirror tarball=$RUN_DIR/debian.tar
    release=$(official_base DEBIAN | sed 's/.*://; s/-slim$//')
    need_packages bases
    mirror=$(debian_mirror)
    # Through a file: from a pipe, the engine would import what a failed run had written so far.
    mmdebstrap --quiet --variant=apt --dpkgopt=force-unsafe-io \
        --dpkgopt='path-exclude=/usr/share/'{doc,info,locale,man}'/*' \
        --aptopt='Acquire::Languages "none"' --aptopt='Acquire::Retries "3"' \
        "$release" "$tarball" ${mirror:+"$mirror"}
    api_transfer "/images/create?fromSrc=-&repo=$(stand_in DEBIAN)" --upload-file "$tarball"
    rm "$tarball"
}

# Usage: build_stand_in BASE FOLDER
build_stand_in() {
    tar -C "$2" -c . | api_transfer "/build?t=$(stand_in "$1")&networkmode=host&forcerm=1" \
        --header 'Content-Type: application/x-tar' --upload-file -
    rm -rf "$2"
}

# The machine's own Node if it runs on the Debian stand-in; else Debian's, which takes minutes.
make_stand_in_NODE() {
    local context=$RUN_DIR/node
    have_image "$(stand_in DEBIAN)" || make_stand_in_DEBIAN
    mkdir -p "$context"/local/{bin,include,lib/node_modules}
    if have node && have npm; then
        cp "$(node -p process.execPath)" "$context/local/bin/node"
        cp -R "$(dirname "$(node -p process.execPath)")/../include/node" "$context/local/include" 2>/dev/null || true
        cp -R "$(dirname "$(realpath "$(command -v npm)")")/.." "$context/local/lib/node_modules/npm"
        ln -s ../lib/node_modules/npm/bin/npm-cli.js "$context/local/bin/npm"
        ln -s ../lib/node_modules/npm/bin/npx-cli.js "$context/local/bin/npx"
    fi
    cat >"$context/Dockerfile" <<END
FROM $(stand_in DEBIAN)
COPY local /usr/local
RUN npm --version || { rm -rf /usr/local/bin/* /usr/local/lib/node_modules && apt-get update && \
    apt-get install -y --no-install-recommends nodejs npm && apt-get clean; }
END
    build_stand_in NODE "$context"
}

make_stand_in_PYTHON() {
    local context=$RUN_DIR/python
    have_image "$(stand_in DEBIAN)" || make_stand_in_DEBIAN
    mkdir -p "$context"
    cat >"$context/Dockerfile" <<END
FROM $(stand_in DEBIAN)
RUN apt-get update && apt-get install -y --no-install-recommends python3-pip && apt-get clean
END
    build_stand_in PYTHON "$context"
}

have_base() {
    local setting=MCP_BOX_BASE_$1
    [[ -n ${!setting:-} ]] || have_image "$(official_base "$1")"
}

have_every_base() {
    local base
    for base in "${BASES[@]}"; do have_base "$base" || return; done
}

# Usage: get_base DEBIAN|NODE|PYTHON
get_base() {
    local official
    official=$(official_base "$1")
    if have_base "$1"; then return; fi
    # One stand-in means that no registry answered before.
    if [[ -z ${MCP_BOX_TEST_STAND_INS:-} ]] && ! have_image "$(stand_in DEBIAN)"; then
        say "pulling $official"
        if api_transfer "/images/create?fromImage=$official" 2>/dev/null; then return; fi
        say "no image registry gave us $official"
    fi
    say "making a stand-in for $official from Debian's packages"
    "make_stand_in_$1"
    use_stand_ins
}

# Usage: build_images NAME...
build_images() {
    local base name log=$STORE/build.log
    for name; do
        if [[ $name == sources ]]; then
            for base in "${BASES[@]}"; do get_base "$base"; done
            continue
        fi
        for base in "${BASES[@]}"; do
            [[ $MCP_BOX_SOURCE == docker ]] || continue
            if grep -q "^ARG BASE_$base=" "$ROOT/images/$name/Dockerfile"; then get_base "$base"; fi
        done
        say "building the $name image (log: $log)"
        if ! mcp_box build "$name" &>"$log"; then
            tail -n 30 "$log" >&2
            die "could not build the $name image"
        fi
    done
}

# Prints the tags behind a name that missing_images gave.
tags_of() {
    local base setting
    if [[ $1 != sources ]]; then
        mcp_box list --json | jq -r --arg name "$1" '.servers[] | select(.name == $name) | .image'
        return
    fi
    for base in "${BASES[@]}"; do
        setting=MCP_BOX_BASE_$base
        echo "${!setting:-$(official_base "$base")}"
    done
}

# Usage: save_images NAME...
# Other engines get their images from the default one, through this archive.
save_images() {
    local name tag query=()
    for name; do
        for tag in $(tags_of "$name"); do query+=(--data-urlencode "names=$tag"); done
    done
    api GET /images/get --get "${query[@]}" --max-time "$TRANSFER_LIMIT_S" --output "$STORE/images.tar"
}

load_images() {
    say "loading images into $ENGINE"
    api_transfer '/images/load?quiet=1' --header 'Content-Type: application/x-tar' --upload-file "$STORE/images.tar"
    rm "$STORE/images.tar"
}

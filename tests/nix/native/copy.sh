# shellcheck shell=bash disable=SC2154 # Nix sets $out
# How overlay.nix copies the machine's files into a package.

# Keeps each file's path, so that an image which holds the package has it where the machine does.
copy_in_place() {
    mkdir -p "$out"
    cp --recursive --dereference --parents --no-clobber --target-directory "$out" "$@"
}

copy_what_they_load() {
    local libraries
    # ldd fails on a script.
    mapfile -t libraries < <({ ldd "$@" 2>/dev/null || true; } | grep -oP '\s\K/\S+(?= \()' | sort -u)
    if ((${#libraries[@]})); then copy_in_place "${libraries[@]}"; fi
}

copy_programs() {
    local paths
    mapfile -t paths < <(type -P "$@")
    ((${#paths[@]} == $#)) || { echo "error: the machine lacks one of: $*" && return 1; }
    install -D --target-directory "$out/bin" "${paths[@]}"
    copy_what_they_load "${paths[@]}"
}

# Usage: copy_libraries PKG_CONFIG_MODULE...
copy_libraries() {
    local module flags library file
    mkdir -p "$out/lib/pkgconfig"
    for module; do
        flags=$(pkg-config --libs "$module")
        read -r library _ < <(pkg-config --libs-only-l "$module")
        for file in "$(pkg-config --variable=libdir "$module")/lib${library#-l}".so*; do
            [[ -e $file ]] || continue # some are only static
            cp --dereference "$file" "$out/lib"
            copy_what_they_load "$file"
        done
        printf '%s\n' "Name: $module" "Description: the machine's" "Version: $(pkg-config --modversion "$module")" \
            "Cflags: $(pkg-config --cflags "$module")" "Libs: -L$out/lib $flags" >"$out/lib/pkgconfig/$module.pc"
    done
}

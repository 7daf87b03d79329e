# Packages made of the machine's files. A package that is missing here fails at its download.
final: previous:
let
  inherit (previous) lib;

  fromMachine =
    name: commands:
    final.runCommand name
      {
        pname = name;
        version = "0";
        meta.mainProgram = name;
      }
      ''
        source ${./copy.sh}
        ${commands}
      '';

  programs = lib.mapAttrs (name: paths: fromMachine name "copy_programs ${paths}") {
    diffutils = "diff cmp";
    findutils = "find xargs";
    gawk = "gawk awk";
    gitMinimal = "git";
    gnugrep = "grep";
    gnused = "sed";
    gnutar = "tar";
    gzip = "gzip";
    jq = "jq";
    lndir = "lndir";
    pigz = "pigz";
    ripgrep = "rg";
    which = "which";
  };

  libraries = lib.mapAttrs (name: modules: fromMachine name "copy_libraries ${modules}") {
    check = "check";
    cjson = "libcjson";
    gumbo = "gumbo";
    libarchive = "libarchive";
    libgit2 = "libgit2";
    libuv = "libuv";
    libyaml = "yaml-0.1";
    openssl = "libcrypto libssl";
    zlib = "zlib";
  };

  # The compiler and the build's PATH find these on the machine.
  empty = name: fromMachine name "mkdir -p $out/lib";
in
programs
// libraries
// {
  # Debian 12's gcc does not have that flag.
  stdenv = previous.stdenvAdapters.overrideMkDerivationArgs (arguments: {
    hardeningDisable = arguments.hardeningDisable or [ ] ++ [ "strictflexarrays1" ];
  }) previous.stdenv;

  bash = fromMachine "bash" "copy_programs bash; ln -s bash $out/bin/sh" // {
    shellPath = "/bin/bash";
  };
  bashNonInteractive = final.bash;
  cacert = fromMachine "cacert" ''
    install -D -m 644 /etc/ssl/certs/ca-certificates.crt $out/etc/ssl/certs/ca-bundle.crt
    mkdir $out/nix-support
    substituteAll ${previous.cacert.setupHook} $out/nix-support/setup-hook
  '';
  coreutils = fromMachine "coreutils" "copy_programs $(dpkg --listfiles coreutils | grep '/bin/.')";
  curl = fromMachine "curl" "copy_programs curl; copy_libraries libcurl";
  fakeroot = empty "fakeroot";
  fd = fromMachine "fd" "copy_programs fdfind; mv $out/bin/fdfind $out/bin/fd";
  glibc.static = empty "glibc-static";
  nodejs = fromMachine "nodejs" ''
    copy_programs node
    # Debian's Node keeps some of its own modules here.
    if [[ -d /usr/share/nodejs ]]; then copy_in_place /usr/share/nodejs; fi
  '';
  sqlite = fromMachine "sqlite" "copy_programs sqlite3; copy_libraries sqlite3";

  # It sees only the libraries that a derivation lists, as nixpkgs' own does.
  pkg-config-unwrapped = fromMachine "pkg-config" ''
    mkdir -p $out/bin $out/share
    printf '#!/bin/sh\nPKG_CONFIG_LIBDIR=/nonexistent exec /usr/bin/pkg-config "$@"\n' >$out/bin/pkg-config
    chmod +x $out/bin/pkg-config
  '';

  python3 = empty "python3";
  writers = previous.writers // {
    # The real one lints with flake8.
    writePython3 = name: _: final.writers.makeScriptWriter { interpreter = "/usr/bin/python3"; } name;
  };
}

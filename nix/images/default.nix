# The built-in servers' images. Each holds the programs that its Dockerfile installs.
pkgs:
let
  mkImage = import ./mk-image.nix pkgs;

  # Only its own folders go in, so that the embedded flake and the repository give one result.
  server =
    name: buildInputs: libraries:
    pkgs.stdenv.mkDerivation {
      name = "mcp-box-${name}";
      inherit buildInputs;
      dontUnpack = true;
      buildPhase = ''
        mkdir -p src/servers
        cp -R ${../../src/base} src/base
        cp -R ${../../src/mcp} src/mcp
        cp -R ${../../src/servers/core} src/servers/core
        cp -R ${../../src/servers + "/${name}"} src/servers/${name}
        $CC -std=c17 -D_GNU_SOURCE -O2 -Isrc -o server \
          src/base/*.c src/mcp/*.c src/servers/*/*.c -pthread ${libraries}
      '';
      installPhase = ''
        install -D server $out/bin/mcp-box-${name}
      '';
    };

  # What Debian's base has without being asked.
  base = [
    pkgs.diffutils
    pkgs.findutils
    pkgs.gawk
    pkgs.gnugrep
    pkgs.gnused
    pkgs.gnutar
    pkgs.gzip
    pkgs.which
  ];

  builtIn =
    name: env: packages:
    mkImage {
      inherit env;
      name = "mcp-box-${name}";
      packages = packages ++ base;
      labels."mcp-box.recipe" = name;
    };
in
{
  image-fetch = builtIn "fetch" { } [
    (server "fetch" [ pkgs.curl pkgs.gumbo ] "-lcurl -lgumbo")
    pkgs.curl
    pkgs.sqlite
  ];

  image-filesystem = builtIn "filesystem" { NODE_OPTIONS = "--require=${../../images/node/rename.cjs}"; } [
    (import ./filesystem.nix pkgs)
    pkgs.fd
    pkgs.gitMinimal
    pkgs.nodejs
    pkgs.ripgrep
  ];

  image-shell = builtIn "shell" { } [
    (server "shell" [ ] "")
    pkgs.curl
    pkgs.fd
    pkgs.gitMinimal
    pkgs.jq
    pkgs.ripgrep
    pkgs.sqlite
  ];

  image-sqlite = builtIn "sqlite" { } [
    (server "sqlite" [ pkgs.sqlite ] "-lsqlite3")
    pkgs.sqlite
  ];
}

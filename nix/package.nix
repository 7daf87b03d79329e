{
  lib,
  stdenv,
  callPackage,
  pkg-config,
  cjson,
  curl,
  libarchive,
  libgit2,
  libuv,
  libyaml,
  openssl,
  zlib,
  # A release's pins.json, in place of images/pins.json.
  pins ? null,
  # The source of the nixpkgs that builds the built-in images, in place of the one in flake.lock.
  imageNixpkgs ? null,
}:
let
  version = builtins.head (
    builtins.match ".*MCP_BOX_VERSION \"([^\"]+)\".*" (builtins.readFile ../src/base/common.h)
  );
  src = ../.;
  init = callPackage ./init.nix { inherit src version; };
in
stdenv.mkDerivation {
  pname = "mcp-box";
  inherit version src;

  strictDeps = true;
  nativeBuildInputs = [ pkg-config ];
  buildInputs = [
    cjson
    curl
    libarchive
    libgit2
    libuv
    libyaml
    openssl
    zlib
  ];

  enableParallelBuilding = true;
  makeFlags = [
    "PREFIX=${placeholder "out"}"
    "INIT_ARCHES=${init.arch}"
    "INIT_FROM=${init}"
  ]
  ++ lib.optional (pins != null) "PINS=${pins}"
  # The binary writes its own man page and completions, so a cross build has none.
  ++ lib.optional (!stdenv.buildPlatform.canExecute stdenv.hostPlatform) "SHARED=";

  env = lib.optionalAttrs (imageNixpkgs != null) {
    NIX_CFLAGS_COMPILE = ''-DIMAGE_NIXPKGS="path:${imageNixpkgs}"'';
  };

  passthru = { inherit init; };

  meta = {
    description = "Run MCP servers in a locked-down Docker sandbox";
    license = lib.licenses.mit;
    mainProgram = "mcp-box";
    platforms = [
      "x86_64-linux"
      "aarch64-linux"
      "aarch64-darwin"
    ];
  };
}

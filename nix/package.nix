{
  lib,
  stdenv,
  pkgsCross,
  glibc,
  pkg-config,
  cjson,
  curl,
  libarchive,
  libgit2,
  libuv,
  libyaml,
  openssl,
}:
let
  # The init is a static Linux program, whatever the host is.
  linux =
    if stdenv.hostPlatform.isLinux then { inherit stdenv glibc; } else pkgsCross.aarch64-multiplatform;
  arch = if stdenv.hostPlatform.isAarch64 then "arm64" else "amd64";

  version = builtins.head (
    builtins.match ".*MCP_BOX_VERSION \"([^\"]+)\".*" (builtins.readFile ../src/base/common.h)
  );
  src = ../.;

  init = linux.stdenv.mkDerivation {
    pname = "mcp-box-init";
    inherit version src;
    buildInputs = [ linux.glibc.static ];
    buildPhase = ''
      make INIT_CC="$CC" PKG_CONFIG=true build/init/${arch}
    '';
    installPhase = ''
      install -D build/init/${arch} $out/${arch}
    '';
  };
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
  ];

  enableParallelBuilding = true;
  makeFlags = [
    "PREFIX=${placeholder "out"}"
    "INIT_ARCHES=${arch}"
    "INIT_FROM=${init}"
  ];

  passthru.initCompiler =
    let
      inherit (linux.stdenv) cc;
    in
    "${cc}/bin/${cc.targetPrefix}cc -L${linux.glibc.static}/lib";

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

# The init, which is a static Linux program whatever the host is.
{
  lib,
  stdenv,
  buildPackages,
  glibc,
  src,
  version,
  # Zig brings musl and is in the binary cache. A cross gcc for macOS may not be, and takes hours.
  useZig ? !stdenv.hostPlatform.isLinux,
}:
let
  arch = if stdenv.hostPlatform.isAarch64 then "arm64" else "amd64";
  compiler =
    if useZig then
      "${lib.getExe' buildPackages.zig "zig"} cc -target ${stdenv.hostPlatform.parsed.cpu.name}-linux-musl"
    else
      "${stdenv.cc}/bin/${stdenv.cc.targetPrefix}cc -L${glibc.static}/lib";
in
stdenv.mkDerivation {
  pname = "mcp-box-init";
  inherit version src;

  buildPhase = ''
    export ZIG_GLOBAL_CACHE_DIR=$TMPDIR/zig
    make INIT_CC=${lib.escapeShellArg compiler} PKG_CONFIG=true build/init/${arch}
  '';
  installPhase = ''
    install -D build/init/${arch} $out/${arch}
  '';

  passthru = { inherit arch compiler; };
}

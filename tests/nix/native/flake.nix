# A nixpkgs that builds with no binary cache and no downloads. Its stdenv, hooks, wrappers and
# dockerTools are those of a real checkout, whose path scripts/rigs/nix fills in. The programs and
# libraries beneath them are the machine's own.
{
  inputs.checkout.url = "path:@checkout@";

  outputs =
    { checkout, ... }:
    {
      inherit (checkout) lib;
      legacyPackages = checkout.lib.genAttrs [ "x86_64-linux" "aarch64-linux" ] (
        system:
        import checkout {
          inherit system;
          overlays = [ (import ./overlay.nix) ];
          # The last stage would build xz and patchelf from their sources.
          stdenvStages =
            arguments:
            checkout.lib.init (
              import "${checkout}/pkgs/stdenv/native" (removeAttrs arguments [ "crossOverlays" ])
            );
        }
      );
    };
}

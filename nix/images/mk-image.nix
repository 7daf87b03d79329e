# lib.mkImage: an image that suits a box. The result is a script that prints the image; its
# `tarball` is the same image as a file, for a host that cannot run Linux programs.
pkgs:
{
  name,
  packages ? [ ],
  command ? [ ],
  env ? { },
  labels ? { },
}:
let
  inherit (pkgs) lib dockerTools;

  bundle = "/etc/ssl/certs/ca-certificates.crt";
  variables = {
    PATH = "/bin";
    SSL_CERT_FILE = bundle;
    NIX_SSL_CERT_FILE = bundle;
  }
  // env;

  image = {
    inherit name;
    contents = packages ++ [
      pkgs.bashInteractive
      pkgs.coreutils
      dockerTools.caCertificates
      dockerTools.usrBinEnv
    ];
    # The init writes the accounts at start, so that the caller's UID and GID have names.
    extraCommands = ''
      mkdir -p etc run tmp
      ln -s /run/mcp-box/passwd etc/passwd
      ln -s /run/mcp-box/group etc/group
    '';
    config = {
      Cmd = command;
      Env = lib.mapAttrsToList (key: value: "${key}=${value}") variables;
      Labels = labels;
    };
  };
in
dockerTools.streamLayeredImage image // { tarball = dockerTools.buildLayeredImage image; }

# The official server, from the same lock file as the Dockerfile's.
pkgs:
let
  inherit (pkgs) lib nodejs;
  lock = builtins.fromJSON (builtins.readFile ../../images/filesystem/package-lock.json);

  # The lock file has no URLs, so the registry is npm's default unless npm_config_registry is set.
  defaultRegistry = pkgs.runCommand "npm-registry" { nativeBuildInputs = [ nodejs ]; } ''
    HOME=$TMPDIR npm config get registry >$out
  '';

  download =
    path: entry:
    let
      name = entry.name or (builtins.head (builtins.match ".*node_modules/(.+)" path));
      file = "${baseNameOf name}-${entry.version}.tgz";
    in
    pkgs.runCommand file
      {
        nativeBuildInputs = [
          pkgs.cacert
          pkgs.curl
        ];
        impureEnvVars = lib.fetchers.proxyImpureEnvVars ++ [ "npm_config_registry" ];
        outputHashAlgo = "sha512";
        outputHash = entry.integrity;
      }
      ''
        registry=''${npm_config_registry:-$(<${defaultRegistry})}
        curl --fail --silent --show-error --location --retry 3 --output $out "''${registry%/}/${name}/-/${file}"
      '';

  unpack = path: entry: ''
    mkdir -p $out/lib/${path}
    tar -xzf ${download path entry} -C $out/lib/${path} --strip-components=1
  '';

  server = "node_modules/@modelcontextprotocol/server-filesystem";
in
pkgs.runCommand "mcp-server-filesystem" { } ''
  ${builtins.concatStringsSep "" (lib.mapAttrsToList unpack (removeAttrs lock.packages [ "" ]))}
  program=$out/lib/${server}/${lock.packages.${server}.bin.mcp-server-filesystem}
  sed -i '1s|^#!.*|#!${nodejs}/bin/node|' $program
  chmod +x $program
  mkdir $out/bin
  ln -s $program $out/bin/mcp-server-filesystem
''

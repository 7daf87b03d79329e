// nix: sources where the engine's system is not Nix's own, as on a Mac. This needs Nix 2.13 or later.
import assert from "node:assert/strict";
import { after, afterEach, test } from "node:test";
import { box, tempDir } from "../e2e/lib/harness.js";
import * as images from "../e2e/lib/images.js";
import { nixEnv, system } from "./rig.js";

const engine = await images.emptyEngine();
after(engine.stop);
afterEach(engine.clear);

/** A source whose one program says `word`. It has no output for a Mac. */
function source(word) {
  const folder = tempDir({
    "server.sh": images.serverSaying(word).replace("#!/bin/sh\n", ""),
    "flake.nix": `{ outputs = { self }: { packages.${system}.default = derivation {
      name = "server"; system = "${system}"; outputs = [ "out" "doc" ]; PATH = "/usr/bin:/bin"; builder = "/bin/sh";
      args = [ "-c" ''
        mkdir -p $out/bin $out/tools $doc
        cp $(command -v busybox) $out/tools/sh
        (echo "#!$out/tools/sh"; cat \${./server.sh}) >$out/bin/server
        chmod +x $out/bin/server
      '' ]; }; }; }`,
  });
  return `nix:${folder}`;
}

const onMac = (settings) => ({ env: { ...engine.env, ...nixEnv, NIX_CONFIG: `system = aarch64-darwin\nextra-platforms =\n${settings}` } });

test("Linux programs are never run on a host of another system, and Nix's reason is shown", async () => {
  images.assertEnded(await box(["build", source("unbuilt")], onMac("")), 1, new RegExp(`Nix says: .*${system}`));
});

test("a builder for the engine's system takes the work", async () => {
  const result = await box(["call", source("built"), "say"], onMac(`extra-platforms = ${system}`));
  assert.match(result.stdout, /built/, result.stderr);
});

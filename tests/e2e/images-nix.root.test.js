// The flake, and images from it, with real Nix. nixpkgs is the stand-in in fixtures/.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { after, afterEach, test } from "node:test";
import { box, tempDir } from "./lib/harness.js";
import * as images from "./lib/images.js";

const { assertEnded, imageSaying, must, root, shellListing, standInNixpkgs } = images;
const engine = await images.emptyEngine();
after(engine.stop);
afterEach(engine.clear);

const nix = images.nixSettings();
const settings = (result) => ({ ...engine.env, ...nix, MCP_BOX_NIXPKGS: standInNixpkgs(result) });
const say = (env) => box(["call", "shell", "say"], { env });

const system = { amd64: "x86_64-linux", arm64: "aarch64-linux" }[images.arch];
const flake = images.ownFlake();
const override = ["--override-input", "nixpkgs", standInNixpkgs()];
const runNix = (...words) =>
  must("nix", ["--extra-experimental-features", "nix-command flakes", ...words, ...override], { env: nix });
const evaluate = async (attribute, apply) =>
  JSON.parse(await runNix("eval", "--json", `${flake}#${attribute}`, "--apply", apply));

test("the flake's packages, apps, checks and shells evaluate, for every system", async () => {
  // The check of the modules needs nixpkgs' module system, which the stand-in does not have.
  const instantiate = `builtins.mapAttrs (_: outputs:
    builtins.mapAttrs (_: output: output.drvPath or output.program) (removeAttrs outputs [ "modules" ]))`;
  const builtIns = images.builtIns.map((name) => `image-${name}`);
  const packages = await evaluate("packages", instantiate);
  assert.deepEqual(Object.keys(packages["aarch64-darwin"]), ["default", "mcp-box"]);
  for (const system of ["aarch64-linux", "x86_64-linux"]) {
    assert.deepEqual(Object.keys(packages[system]), ["default", ...builtIns, "mcp-box"]);
  }
  for (const kind of ["apps", "checks", "devShells"]) {
    assert.deepEqual(Object.keys(await evaluate(kind, instantiate)), Object.keys(packages));
  }
});

test("a user's flake can use the overlay, and its lib.mkImage runs as a box", async () => {
  const user = tempDir({
    "server.sh": images.serverSaying("'$WORD'"),
    "flake.nix": `{
      inputs.box.url = "${flake}";
      inputs.box.inputs.nixpkgs.follows = "nixpkgs";
      inputs.nixpkgs.url = "${override[2]}";
      outputs = { self, box, nixpkgs }: let
        pkgs = nixpkgs.legacyPackages.${system};
        server = pkgs.runCommand "server" { } "install -D \${./server.sh} $out/bin/server";
      in {
        name = (box.overlays.default pkgs pkgs).mcp-box.name;
        packages.${system}.default = box.lib.mkImage pkgs {
          name = "mine"; packages = [ server ]; command = [ "server" ]; env.WORD = "homemade";
        };
      };
    }`,
  });
  const name = await runNix("eval", "--raw", `path:${user}#name`);
  assert.equal(name.replace("box-", "box "), (await box(["version"])).stdout.trim());
  const call = (server) => box(["call", server, "say"], { env: { ...engine.env, ...nix }, cwd: user });
  assertEnded(await call("nix:."), 1, /never run on the host.*#default\.tarball/);
  const result = await call("nix:.#default.tarball");
  assert.match(result.stdout, /homemade/, result.stderr);
});

/** The Debian packages in the stages that a Dockerfile's image stands on, and its server. */
function programsInDockerfile(name) {
  const stages = fs.readFileSync(`${root}/images/${name}/Dockerfile`, "utf8").split(/^FROM /m).slice(1);
  const programs = [/\bmcp-(box|server)-\w+/.exec(stages.at(-1))[0]];
  for (let stage = stages.at(-1); stage; ) {
    for (const [, list] of stage.matchAll(/^RUN sh \/build\/install\.sh (.*)/gm)) programs.push(...list.split(" "));
    const parent = stage.split(/\s/)[0];
    if (parent.includes("BASE_NODE")) programs.push("nodejs");
    stage = stages.find((other) => other.split("\n")[0].endsWith(` AS ${parent}`));
  }
  return programs.filter((program) => !program.startsWith("lib"));
}

test("each Nix image holds the programs of its Dockerfile, with certificates and /usr/bin/env", async () => {
  const inDebiansBase = "bashInteractive coreutils diffutils findutils gawk gnugrep gnused gnutar gzip usrBinEnv which";
  const inNixpkgs = { "ca-certificates": "caCertificates", "fd-find": "fd", git: "gitMinimal", nodejs: "nodejs_22", sqlite3: "sqlite" };
  const held = await evaluate("packages.x86_64-linux", "builtins.mapAttrs (_: package: package.holds or null)");
  for (const name of images.builtIns) {
    const expected = programsInDockerfile(name).map((program) => inNixpkgs[program] ?? program);
    assert.deepEqual(held[`image-${name}`].sort(), [...expected, ...inDebiansBase.split(" ")].sort(), name);
  }
});

test("the embedded flake is built, streamed, loaded and run, with flakes off and no PATH", async () => {
  const home = tempDir();
  fs.mkdirSync(`${home}/.nix-profile/bin`, { recursive: true });
  fs.symlinkSync(nix.MCP_BOX_NIX, `${home}/.nix-profile/bin/nix`);
  const env = { ...settings(), HOME: home, MCP_BOX_NIX: "" };
  const command = "echo $((6 * 7)) for $(id -un); touch /bin/x";
  const result = await box(["call", "shell", "run_command", JSON.stringify({ command })], { env });
  assert.match(result.stderr, /building the shell image with Nix[^]*loading .* into the engine/);
  assert.match(result.stdout, /42 for root[^]*Read-only file system/);
  const listing = await shellListing(env);
  assert.equal(listing.image_source, "nix");
  assert.deepEqual(await engine.tags(), [listing.image]);

  // The image is there now, so no source is asked.
  const again = await box(["run", "shell", "--", "echo", "again"], { env: engine.env });
  assert.deepEqual([again.stdout, again.stderr], ["again\n", ""]);
});

test("a stream cannot take the name of the user's image, and `build` refreshes ours", async () => {
  await engine.load(imageSaying("mine", { tag: "precious:latest" }));
  const idOfPrecious = async () => (await engine.api("GET", "/images/precious:latest/json")).json().Id;
  const before = await idOfPrecious();
  assert.match((await say(settings(imageSaying("first", { tag: "precious:latest" })))).stdout, /first/);
  assert.equal(await idOfPrecious(), before);

  const compressed = execFileSync("gzip", ["-1"], { input: imageSaying("second"), maxBuffer: 1 << 28 });
  assertEnded(await box(["build", "shell"], { env: settings(compressed) }), 0, /is ready: .* \(source: nix\)/);
  assert.match((await say(engine.env)).stdout, /second/);
});

test("a damaged stream is an error that leaves no image, and no other source is tried", async () => {
  const whole = imageSaying("intact");
  const altered = Buffer.from(whole);
  altered.write("tamper", altered.indexOf("intact"));
  const file = `${tempDir({ whole })}/whole`;
  for (const [result, cause] of [
    [altered, /layer .* does not match its digest/],
    [whole.subarray(0, whole.length / 2), /not sound: .*[Tt]runcated/],
    [`#!/bin/sh\n/bin/cat ${file}; echo out of space >&2; exit 3\n`, /out of space[^]*ended with status 3/],
  ]) {
    const outcome = await box(["run", "shell"], { env: settings(result) });
    assertEnded(outcome, 125, cause);
    assert.doesNotMatch(outcome.stderr, /not using|Dockerfile/);
    assert.deepEqual((await engine.api("GET", "/images/json?all=1")).json(), []);
  }
});

/** A nixpkgs whose images all come out of this derivation. */
function nixpkgsBuilding(attributes) {
  const reference = standInNixpkgs();
  const file = `${reference.slice(5)}/packages.nix`;
  const image = `_: derivation { name = "image"; builder = "/bin/sh"; args = [ "-c" "echo >$out" ]; ${attributes} }`;
  fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace("inherit streamLayeredImage;", () => `streamLayeredImage = ${image};`));
  return { ...engine.env, ...nix, MCP_BOX_NIXPKGS: reference };
}

test("Nix with no builder for the engine's system is passed over, unless it was chosen", async () => {
  const env = nixpkgsBuilding('system = "riscv64-linux";');
  const reason = /Nix says: .*(riscv64-linux|Cannot build)/;
  const passedOver = [/not using Nix/, reason, /not using the registry.*no release/, /from its Dockerfile/];
  assertEnded(await box(["build", "shell"], { env }), 1, ...passedOver);
  const forced = await box(["build", "shell", "--source", "nix"], { env });
  assertEnded(forced, 1, reason);
  assert.doesNotMatch(forced.stderr, /not using|Dockerfile/);
});

test("Nix that builds in a store which cannot be read here is passed over", async () => {
  const env = { ...engine.env, MCP_BOX_NIX: `${tempDir()}/nix` };
  fs.writeFileSync(env.MCP_BOX_NIX, `#!/bin/sh\necho '[{"outputs": {"out": "/no/such/store/image"}}]'\n`, { mode: 0o755 });
  assertEnded(await box(["build", "shell"], { env }), 1, /not using Nix.*not in a store/, /from its Dockerfile/);
});

test("a download that fails Nix's hash check is an error, and no other source is tried", async () => {
  const env = nixpkgsBuilding(`inherit system; outputHashAlgo = "sha256"; outputHash = "${images.sha256("other")}";`);
  const result = await box(["build", "shell"], { env });
  assertEnded(result, 1, /hash mismatch/);
  assert.doesNotMatch(result.stderr, /not using|Dockerfile/);
});

test("the release script writes this machine's archive of every built-in", async () => {
  const out = tempDir();
  const archive = imageSaying("released", { bare: true });
  const stream = `#!/bin/sh\nexec /bin/cat ${tempDir({ archive })}/archive\n`;
  await must(`${root}/scripts/release`, ["images", out, flake, "--override-input", "nixpkgs", standInNixpkgs(stream)], { env: nix });
  assert.equal(fs.readdirSync(out).length, images.builtIns.length);
  assert.deepEqual(fs.readFileSync(`${out}/shell-${images.arch}.tar`), archive);
});

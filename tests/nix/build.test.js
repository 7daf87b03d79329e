// Builds the package with nixpkgs' own hooks and wrappers, has that binary build the images with the
// real dockerTools, and calls a tool in each.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, before, test } from "node:test";
import { box, launch, tempDir } from "../e2e/lib/harness.js";
import * as images from "../e2e/lib/images.js";
import { flake, nativeNixpkgs, nix, nixEnv, runNix, system, using } from "./rig.js";

const engine = await images.emptyEngine();
after(engine.stop);
const env = { ...engine.env, ...nixEnv, MCP_BOX_NIXPKGS: nativeNixpkgs };
const native = using(nativeNixpkgs);

const build = (...words) => nix("build", "--no-link", "--print-out-paths", ...words);
const nixRun = (words) => runNix(["run", ...native, flake, "--", ...words], env);

/** Calls a tool through `nix run`, which has to get the image from Nix first. */
async function firstCall(server, tool, input, ...flags) {
  const { status, stdout, stderr } = await nixRun(["call", server, tool, JSON.stringify(input), ...flags]);
  assert.equal(status, 0, stdout + stderr);
  assert.match(stderr, new RegExp(`building the ${server} image with Nix[^]*Nix: these \\d+ derivations will be built`));
  return stdout;
}

let installed;
before(async () => {
  installed = await build(...native, flake);
});

test("the package has its man page and completions, and the recipes of a plain build", async () => {
  for (const file of ["man/man1/mcp-box.1.gz", "bash-completion/completions/mcp-box", "zsh/site-functions/_mcp-box"]) {
    assert(fs.statSync(`${installed}/share/${file}`).size > 100, file);
  }
  // A pin holds only for the recipe that it was made from.
  const tags = ({ stdout }) => JSON.parse(stdout).servers.map((server) => server.image);
  assert.deepEqual(tags(await nixRun(["list", "--json"])), tags(await box(["list", "--json"], { env })));
});

test("shell runs commands, under the caller's name, and passes the checks of the box", async () => {
  const command = "echo $((6 * 7)) for $(id -un) | rg 42; git --version; jq -n '1 + 1'; /usr/bin/env true && echo found";
  assert.match(await firstCall("shell", "run_command", { command }), /42 for root\ngit version .*\n2\nfound/);
  const checked = await nixRun(["check", "shell"]);
  assert.equal(checked.status, 0, checked.stdout + checked.stderr);
});

test("sqlite answers a query", async () => {
  assert.match(await firstCall("sqlite", "read_query", { query: "select 6 * 7 as answer" }, "-w", tempDir()), /42/);
});

test("filesystem reads a file, and moves it to another mount", async () => {
  const workspace = tempDir({ "note.txt": "kept in the workspace" });
  assert.match(await firstCall("filesystem", "read_text_file", { path: "/workspace/note.txt" }, "-w", workspace), /kept in the workspace/);
  const other = tempDir();
  const move = JSON.stringify({ source: "/workspace/note.txt", destination: "/other/note.txt" });
  const moved = await nixRun(["call", "filesystem", "move_file", move, "-w", workspace, "--mount", `${other}:/other:rw`]);
  assert.deepEqual(fs.readdirSync(other), ["note.txt"], moved.stdout + moved.stderr);
});

test("fetch turns a page into Markdown", async (t) => {
  const host = await images.serve(t, (request, response) => {
    response.writeHead(request.url === "/page" ? 200 : 404, { "content-type": "text/html" }).end("<h1>Heading</h1>");
  });
  const address = host.replace("127.0.0.1", "host.internal");
  assert.match(await firstCall("fetch", "fetch", { url: `http://${address}/page` }, "--allow-private-host", address), /# Heading/);
});

test("a user's image from lib.mkImage runs as a box, but only as a tarball", async () => {
  const user = tempDir({
    "server.sh": images.serverSaying("'$WORD'"),
    "flake.nix": `{
      inputs.nixpkgs.url = "${nativeNixpkgs}";
      inputs.box = { url = "${flake}"; inputs.nixpkgs.follows = "nixpkgs"; };
      outputs = { box, nixpkgs, ... }: let pkgs = nixpkgs.legacyPackages.${system}; in {
        packages.${system}.default = box.lib.mkImage pkgs {
          name = "mine"; packages = [ pkgs.gnused ]; command = [ "sh" "\${./server.sh}" ]; env.WORD = "homemade";
        };
      };
    }`,
  });
  const call = (server) => box(["call", server, "say"], { env, cwd: user });
  images.assertEnded(await call("nix:."), 1, /never run on the host.*#default\.tarball/);
  const result = await call("nix:.#default.tarball");
  assert.match(result.stdout, /homemade/, result.stderr);
});

test("the flake's checks pass: the unit tests, and the modules' specs", async () => {
  await build(...native, `${flake}#checks.${system}.unit`, `${flake}#checks.${system}.modules`);
});

test("the package takes a release's pins and another nixpkgs; with no builder it goes to the pins", async (t) => {
  await engine.clear();
  const registry = await images.startRegistry();
  t.after(registry.stop);
  const published = `${registry.host}/release/shell`;
  const archive = `${tempDir({ archive: images.imageSaying("pinned") })}/archive`;
  const digestFile = `${tempDir()}/digest`;
  await images.must("skopeo", ["--insecure-policy", "copy", "--dest-tls-verify=false", "--digestfile", digestFile, `docker-archive:${archive}`, `docker://${published}`]);
  const shell = { recipe: (await images.shellListing(env)).image.split(":")[1], reference: `${published}@${fs.readFileSync(digestFile, "utf8")}` };
  const user = tempDir({
    "pins.json": JSON.stringify({ version: 1, images: { shell } }),
    "flake.nix": `{
      inputs.nixpkgs.url = "${nativeNixpkgs}";
      inputs.box = { url = "${flake}"; inputs.nixpkgs.follows = "nixpkgs"; };
      outputs = { box, nixpkgs, ... }: {
        packages.${system}.default = box.packages.${system}.default.override { pins = ./pins.json; imageNixpkgs = nixpkgs; };
      };
    }`,
  });
  const binary = `${await build("--no-write-lock-file", `path:${user}`)}/bin/mcp-box`;
  const run = (words, more) => launch(binary, words, { env: { ...env, MCP_BOX_NIXPKGS: "", ...more }, stdio: ["ignore", "pipe", "pipe"] }).ended;

  const pulled = await run(["call", "shell", "say"], { NIX_CONFIG: "system = aarch64-darwin\nextra-platforms =" });
  images.assertEnded(pulled, 0, /not using Nix for the shell image: it has no builder/);
  assert.match(pulled.stdout, /pinned/);
  images.assertEnded(await run(["build", "shell"]), 0, /is ready: .* \(source: nix\)/);
});

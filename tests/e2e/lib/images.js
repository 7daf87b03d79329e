// What the tests of image sources stand on: an empty engine, a registry, Nix, and small images.
// They need root and the checkout.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { askEngine, api as sharedApi } from "./engine.js";
import { box, launch, tempDir, until } from "./harness.js";
import { findProgram } from "./projects.js";
import { listen } from "./remote.js";
import { tar } from "./sources.js";

export const root = path.resolve(fileURLToPath(import.meta.url), "../../../..");
export const arch = { x64: "amd64", arm64: "arm64" }[process.arch];
export const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");
const PATH = `${process.env.PATH}:/usr/sbin:/sbin`;

/** Runs one of the machine's programs, which has to succeed, and returns its stdout. */
export async function must(command, args, { env, ...options } = {}) {
  const child = launch(command, args, { env: { PATH, ...env }, ...options });
  child.stdin.end();
  const { status, stdout, stderr } = await child.ended;
  assert.equal(status, 0, `${command} ${args.join(" ")}: ${stderr}`);
  return stdout;
}

/** Starts a program that runs until `stop`, and waits for `isReady(child)` to give something truthy, which is `found`. */
export async function startDaemon(command, args, isReady, env = {}) {
  const child = launch(command, args, { env: { PATH, ...env } });
  process.prependListener("exit", () => child.kill());
  const found = await until(`${command} to start`, () => {
    assert.equal(child.exitCode, null, child.errors);
    return isReady(child);
  }, 90_000);
  return { found, child, stop: () => (child.kill(), child.ended) };
}

const kindOf = ({ ServerVersion, Driver }) => ({ ServerVersion, Driver });

/** A second engine like the shared one, with no images, so that these tests cannot spoil its images. */
export async function emptyEngine(flags = []) {
  const dir = tempDir();
  const socketPath = `${dir}/engine.sock`;
  async function api(method, url, body) {
    const { status, text } = await askEngine(socketPath, method, url, body);
    return { status, text, json: () => JSON.parse(text) };
  }
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith("MCP_BOX_TEST_")));
  const words = ["--mount", `${root}/scripts/lib/engine-exec`, "spare", `${dir}/data`, dir, ...flags];
  const boot = () => startDaemon("unshare", words, () => api("GET", "/_ping").catch(() => false), env);
  let daemon = await boot();
  assert.deepEqual(kindOf((await api("GET", "/info")).json()), kindOf((await sharedApi("GET", "/info")).json));
  const images = async () => (await api("GET", "/images/json")).json();
  return {
    api,
    stop: () => daemon.stop(),
    crash: () => (daemon.child.kill("SIGKILL"), daemon.child.ended),
    start: async () => void (daemon = await boot()),
    // No source is chosen. Unless a test says otherwise there is no Nix, and the Dockerfile fails at once.
    env: {
      DOCKER_HOST: `unix://${socketPath}`,
      MCP_BOX_SOURCE: "",
      MCP_BOX_NIX: "/no/such/nix",
      MCP_BOX_BASE_DEBIAN: "No-Such-Name",
    },
    tags: async () => (await images()).flatMap((image) => image.RepoTags ?? []).filter((tag) => !/[<@]/.test(tag)),
    async load(archive) {
      assert.match((await api("POST", "/images/load?quiet=1", archive)).text, /Loaded image/);
    },
    async clear() {
      await until("the boxes to go", async () => (await api("GET", "/containers/json?all=1")).json().length === 0);
      // In the containerd store, removing an image can bring its parent into the list.
      await until("the images to go", async () => {
        const left = await images();
        for (const { Id } of left) await api("DELETE", `/images/${Id}?force=1`);
        return left.length === 0;
      });
    },
  };
}

/** Debian's registry, on loopback. `blob` gives the file that holds a digest's content. `auth` is that part of its config. */
export async function startRegistry(auth) {
  const dir = tempDir();
  const storage = { filesystem: { rootdirectory: dir } };
  const config = { version: 0.1, log: { accesslog: { disabled: true } }, storage, auth, http: { addr: "127.0.0.1:0" } };
  fs.writeFileSync(`${dir}/config.yml`, JSON.stringify(config));
  const { found, stop } = await startDaemon("docker-registry", ["serve", `${dir}/config.yml`], (child) =>
    /listening on (127\.0\.0\.1:\d+)/.exec(child.errors),
  );
  const blob = (digest) => `${dir}/docker/registry/v2/blobs/sha256/${digest.slice(7, 9)}/${digest.slice(7)}/data`;
  return { host: found[1], blob, stop };
}

/** Serves `handler` on loopback for the length of test `t`, and returns HOST:PORT. */
export const serve = async (t, handler) => new URL(await listen(t, http.createServer(handler))).host;

/** A shell server whose one tool answers with `word`. */
export const serverSaying = (word) => `#!/bin/sh
while read -r line; do
  id=$(echo "$line" | sed -n 's/.*"id": *\\("[^"]*"\\|[0-9]*\\).*/\\1/p')
  case $line in
  *'"initialize"'*) reply='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"f","version":"1"}}' ;;
  *'"tools/list"'*) reply='"result":{"tools":[{"name":"say","inputSchema":{"type":"object"}}]}' ;;
  *'"tools/call"'*) reply='"result":{"content":[{"type":"text","text":"${word}"}]}' ;;
  *) reply='"error":{"code":-32601,"message":"no such method"}' ;;
  esac
  [ -z "$id" ] || echo "{\\"jsonrpc\\":\\"2.0\\",\\"id\\":$id,$reply}"
done
`;

/** An archive as `docker save` writes it: busybox, unless `bare`, and `programs` in /bin. */
export function imageArchive(programs, { tag = "fixture:latest", architecture = arch, bare = false } = {}) {
  const dir = tempDir({ "etc/passwd": "root:x:0:0::/:/bin/sh\n" });
  fs.mkdirSync(`${dir}/bin`);
  if (!bare) fs.copyFileSync(findProgram("busybox"), `${dir}/bin/busybox`);
  for (const name of "cat chmod cp find ln mkdir rm sed sh sleep touch wget".split(" ")) {
    fs.symlinkSync("busybox", `${dir}/bin/${name}`);
  }
  for (const [name, text] of Object.entries(programs)) fs.writeFileSync(`${dir}/bin/${name}`, text, { mode: 0o755 });
  const layer = tar(dir, "bin", "etc");
  const rootfs = { type: "layers", diff_ids: [`sha256:${sha256(layer)}`] };
  const config = JSON.stringify({ os: "linux", architecture, config: { Env: ["PATH=/bin:/usr/local/bin"] }, rootfs, history: [{}] });
  const files = { [`${sha256(layer)}/layer.tar`]: layer, [`${sha256(config)}.json`]: config };
  const [layerName, configName] = Object.keys(files);
  files["manifest.json"] = JSON.stringify([{ Config: configName, RepoTags: [tag], Layers: [layerName] }]);
  return tar(tempDir(files), ...Object.keys(files));
}

export const imageSaying = (word, options) => imageArchive({ "mcp-box-shell": serverSaying(word) }, options);

/** Settings that give real Nix a store of its own and no network. Flakes stay off. */
export function nixSettings() {
  const dir = tempDir();
  return {
    MCP_BOX_NIX: findProgram("nix"),
    NIX_CONF_DIR: dir,
    NIX_STORE_DIR: `${dir}/store`,
    NIX_STATE_DIR: `${dir}/state`,
    NIX_LOG_DIR: `${dir}/log`,
    NIX_REMOTE: "local",
    NIX_CONFIG: "sandbox = false\nbuild-users-group =\nsubstituters =\nflake-registry = /no/registry.json\n",
  };
}

/** A flake reference to the stand-in for nixpkgs. With `result`, every image it builds is that file. */
export function standInNixpkgs(result) {
  const dir = tempDir();
  fs.cpSync(`${root}/tests/e2e/fixtures/nixpkgs`, dir, { recursive: true });
  if (result) fs.writeFileSync(`${dir}/result`, result, { mode: result.indexOf("#!") === 0 ? 0o755 : 0o644 });
  return `path:${dir}`;
}

/** A flake reference to our sources, without what has been built among them. */
export function ownFlake() {
  const dir = tempDir();
  const sources = fs.readdirSync(root).filter((name) => !/^(\.|build$|tests$|result)/.test(name));
  for (const name of [...sources, "tests/unit", "tests/samples"]) {
    fs.cpSync(`${root}/${name}`, `${dir}/${name}`, { recursive: true });
  }
  return `path:${dir}`;
}

/** The servers that have an image of ours. It reads the checkout, which the sanitized pass does not have. */
export const listBuiltIns = () =>
  fs
    .readdirSync(`${root}/profiles/servers`)
    .map((file) => file.replace(".yaml", ""))
    .filter((name) => fs.existsSync(`${root}/images/${name}`))
    .sort();

/** What `list --json` says of the shell server. */
export async function shellListing(env) {
  const { stdout } = await box(["list", "--json"], { env });
  return JSON.parse(stdout).servers.find((server) => server.name === "shell");
}

/** Asserts a status, with stderr as the explanation, and that stderr matches each pattern in turn. */
export function assertEnded(result, status, ...patterns) {
  assert.equal(result.status, status, result.stderr);
  assert.match(result.stderr, new RegExp(patterns.map((pattern) => pattern.source).join("[^]*")));
}

// What recording a release's sample and testing it have in common. A sample is a home folder that
// the release has used, and the JSON that it printed there. Both need root.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import { fileURLToPath } from "node:url";
import { connect, sdks } from "./clients.js";
import { binary, launch, tempDir } from "./harness.js";
import { buildSettings } from "./sources.js";

export const samplesDir = fileURLToPath(new URL("../../samples", import.meta.url));
export const releases = fs.readdirSync(samplesDir).filter((name) => fs.existsSync(`${samplesDir}/${name}/home.tar.gz`));

/** Approvals, data folders, checkpoints and clients' records go by absolute paths, so this never moves. */
export const HOME = "/var/opt/sample";
// Clients' entries hold these two paths, which say nothing of the machine that recorded them.
const program = "/var/opt/bin/mcp-box";
const socket = "/var/opt/engine.sock";
const baseEnv = { HOME, DOCKER_HOST: `unix://${socket}`, SAMPLE_TOKEN: "sample-token-1", SAMPLE_REGION: "north" };

/** Makes an empty HOME, seen only in the mount namespace of scripts/with-engine. Returns what removes it. */
export function mountHome() {
  execFileSync("mount", ["--bind", tempDir(), "/var/opt"]);
  fs.mkdirSync(HOME);
  fs.cpSync(binary, program);
  fs.symlinkSync(new URL(process.env.DOCKER_HOST).pathname, socket);
  return () => execFileSync("umount", ["--lazy", "/var/opt"]);
}

/** Gives test `t` a new copy of a release's home folder, and returns what the release printed there. */
export function openSample(t, release) {
  t.after(mountHome());
  execFileSync("tar", ["-C", HOME, "--touch", "-xzf", `${samplesDir}/${release}/home.tar.gz`]);
  return JSON.parse(fs.readFileSync(`${samplesDir}/${release}/printed.json`, "utf8"));
}

/** Runs mcp-box in HOME to its end. */
export function attempt(args, env) {
  const child = launch(program, args, { cwd: HOME, env: { ...baseEnv, ...env } });
  child.stdin.end();
  return child.ended;
}

/** The stdout of mcp-box, which has to succeed. */
export async function run(args, env) {
  const { status, stdout, stderr } = await attempt(args, env);
  assert.equal(status, 0, `mcp-box ${args.join(" ")}\n${stdout}${stderr}`);
  return stdout;
}

export const session = (t, args, env) => connect(t, sdks[0], args, { command: program, env: { ...baseEnv, ...env } });

/** The values in `text`, which is one JSON document or one on each line. */
export function jsonValues(text) {
  try {
    return [JSON.parse(text)];
  } catch {
    return text.trimEnd().split("\n").map((line) => JSON.parse(line));
  }
}

/** Each path under `dir`, with its mode and its contents or target. */
export function tree(dir) {
  const describe = (path) => {
    const stat = fs.lstatSync(path);
    if (stat.isSymbolicLink()) return `link to ${fs.readlinkSync(path)}`;
    return `${stat.mode.toString(8)} ${stat.isFile() ? fs.readFileSync(path, "latin1") : ""}`;
  };
  return Object.fromEntries(fs.readdirSync(dir, { recursive: true }).sort().map((name) => [name, describe(`${dir}/${name}`)]));
}

export const NPM_FILE = "greeter-1.0.0.tgz";
export const WHEEL_FILE = "greeter-1.0-py3-none-any.whl";

/** Serves the two packages in HOME/index as npm and pip expect, and returns the settings that use them. */
export async function serveIndex(t) {
  const read = (name) => fs.readFileSync(`${HOME}/index/${name}`);
  const server = http.createServer((request, response) => {
    const integrity = `sha512-${createHash("sha512").update(read(NPM_FILE)).digest("base64")}`;
    const dist = { tarball: `${origin}/greeter/-/${NPM_FILE}`, integrity };
    const versions = { "1.0.0": { name: "greeter", version: "1.0.0", bin: { greeter: "main.js" }, dist } };
    const wheelHash = createHash("sha256").update(read(WHEEL_FILE)).digest("hex");
    const [type, body] =
      {
        "/greeter": ["application/json", JSON.stringify({ name: "greeter", "dist-tags": { latest: "1.0.0" }, versions })],
        [`/greeter/-/${NPM_FILE}`]: ["application/octet-stream", read(NPM_FILE)],
        "/simple/greeter/": ["text/html", `<!DOCTYPE html><a href="/${WHEEL_FILE}#sha256=${wheelHash}">${WHEEL_FILE}</a>`],
        [`/${WHEEL_FILE}`]: ["application/octet-stream", read(WHEEL_FILE)],
      }[request.url] ?? [];
    response.writeHead(body ? 200 : 404, { "content-type": type ?? "text/plain" }).end(body);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  t.after(() => (server.close(), server.closeAllConnections()));
  const origin = `http://127.0.0.1:${server.address().port}`;
  return { ...buildSettings, MCP_BOX_NPM_REGISTRY: origin, MCP_BOX_PYPI_INDEX: `${origin}/simple` };
}

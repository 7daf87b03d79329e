// What the tests of sources stand on: package indexes on loopback, and small servers to put in them.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { crc32 } from "node:zlib";
import { askEngine, socketPath } from "./engine.js";
import { box, tempDir, until } from "./harness.js";

export const testsDir = path.resolve(new URL(import.meta.url).pathname, "../../..");
const hash = (kind, bytes, encoding) => createHash(kind).update(bytes).digest(encoding);
export const tar = (dir, ...words) => execFileSync("tar", ["-C", dir, "-c", ...words], { maxBuffer: 1 << 28 });

/** Sends the engine a body of bytes, as for a build or a load. Returns its answer: parsed if it is one JSON value. */
export async function engine(method, url, body) {
  const { text } = await askEngine(socketPath, method, url, body, { "X-Registry-Auth": btoa("{}") });
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

// Podman fails the listing if an image or a container goes in the middle of it.
const allImages = () => until("a list of the images", () => engine("GET", "/images/json").then((list) => Array.isArray(list) && list));
const allTags = async () => (await allImages()).flatMap((image) => image.RepoTags ?? []);
export const sourceTags = async () => (await allTags()).filter((tag) => /^localhost\/mcp-box\/\w+\//.test(tag));

/** Makes the engine forget the sources whose tags match, as on a machine that never had them. */
export async function forget(pattern = /./) {
  // Each has its own time limit, as real packages leave dozens of large images.
  for (const tag of (await sourceTags()).filter((one) => pattern.test(one)))
    // Podman keeps an image for as long as a box of it is still being removed.
    await until(`${tag} to go`, async () => {
      await engine("DELETE", `/images/${tag}?force=1`);
      return !(await sourceTags()).includes(tag);
    });
}

/** What builds need in order to work without a registry, and to reach loopback. */
export const buildSettings = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => name.startsWith("MCP_BOX_BASE_"))),
  MCP_BOX_BUILD_NETWORK: "host",
  MCP_BOX_NIX: "/no/such/nix",
};

/** Runs mcp-box, which has to end with `status`. */
export async function ends(status, args, env) {
  const result = await box(args, { env });
  assert.equal(result.status, status, `mcp-box ${args.join(" ")}\n${result.stdout}${result.stderr}`);
  return result;
}

/** Writes and approves a spec in `dir`, and returns its path. */
export async function specOf(servers, env, dir = tempDir()) {
  const file = `${dir}/mcp-box.yaml`;
  fs.writeFileSync(file, JSON.stringify({ version: 1, servers }));
  await ends(0, ["trust", file], env);
  return file;
}

export const lockOf = (spec) => path.join(path.dirname(spec), "mcp-box.lock");
export const readLock = (spec) => JSON.parse(fs.readFileSync(lockOf(spec), "utf8")).servers;

/** The project in another folder, with another home: as on a colleague's machine. */
export async function moved(spec, env) {
  const there = { spec: `${tempDir()}/mcp-box.yaml`, env: { ...env, HOME: tempDir() } };
  fs.cpSync(path.dirname(spec), path.dirname(there.spec), { recursive: true });
  await ends(0, ["trust", there.spec], there.env);
  return there;
}

/** Serves files on loopback. `answer` gives [type, body] for a path, or nothing for a 404. */
export async function serveFiles(answer) {
  const index = { requests: [] };
  const server = http.createServer((request, response) => {
    index.requests.push(request.url);
    const [type, body] = answer(decodeURIComponent(request.url.slice(1))) ?? [];
    response.writeHead(body ? 200 : 404, { "content-type": type ?? "text/plain" }).end(body);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  server.unref().on("connection", (socket) => socket.unref());
  return Object.assign(index, { host: `127.0.0.1:${server.address().port}` });
}

/** An npm registry with every package that these tests installed, and those given to `publish`. */
export async function npmRegistry() {
  const releases = new Map();
  const add = (dir) => {
    const manifest = JSON.parse(fs.readFileSync(`${dir}/package.json`, "utf8"));
    releases.set(manifest.name, { ...releases.get(manifest.name), [manifest.version]: { dir, manifest } });
  };
  const installed = JSON.parse(fs.readFileSync(`${testsDir}/package-lock.json`, "utf8")).packages;
  for (const at of Object.keys(installed)) if (at && fs.existsSync(`${testsDir}/${at}`)) add(`${testsDir}/${at}`);
  const archive = (release) =>
    (release.bytes ??= tar(release.dir, "-I", "gzip -1", "--exclude=./node_modules", "--transform=s,^\\.,package,", "."));

  const registry = await serveFiles((url) => {
    const [name, file] = url.split("/-/");
    const known = releases.get(name);
    if (!known) return undefined;
    if (file) return ["application/octet-stream", archive(known[file.replace(".tgz", "").split("-").pop()])];
    const versions = Object.entries(known).map(([version, release]) => {
      const tarball = `http://${registry.host}/${name}/-/${path.basename(name)}-${version}.tgz`;
      const integrity = `sha512-${hash("sha512", archive(release), "base64")}`;
      return [version, { ...release.manifest, dist: { tarball, integrity } }];
    });
    const latest = Object.keys(known).sort().pop();
    return ["application/json", JSON.stringify({ name, "dist-tags": { latest }, versions: Object.fromEntries(versions) })];
  });
  registry.publish = (manifest, files) => add(tempDir({ "package.json": JSON.stringify(manifest), ...files }));
  return registry;
}

/** An uncompressed zip archive. */
function zip(files) {
  const numbers = (...pairs) =>
    Buffer.concat(pairs.map(([size, value]) => Buffer.from(Uint32Array.of(value).buffer).subarray(0, size)));
  const local = [];
  const central = [];
  for (const [name, text] of Object.entries(files)) {
    const [key, data] = [Buffer.from(name), Buffer.from(text)];
    const fields = numbers([2, 20], [4, 0], [2, 0], [2, 33], [4, crc32(data)], [4, data.length], [4, data.length], [2, key.length], [2, 0]);
    central.push(numbers([4, 0x02014b50], [2, 20]), fields, numbers([2, 0], [4, 0], [4, 0], [4, Buffer.concat(local).length]), key);
    local.push(numbers([4, 0x04034b50]), fields, key, data);
  }
  const [body, table, count] = [Buffer.concat(local), Buffer.concat(central), Object.keys(files).length];
  return Buffer.concat([body, table, numbers([4, 0x06054b50], [4, 0], [2, count], [2, count], [4, table.length], [4, body.length], [2, 0])]);
}

/** A wheel's file name and bytes. `script` names a program that calls `main` in the module of the package's name. */
export function wheel(name, version, files, { requires = [], script, tag = "py3-none-any" } = {}) {
  const info = `${name}-${version}.dist-info`;
  const all = {
    ...files,
    [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n${requires.map((need) => `Requires-Dist: ${need}\n`).join("")}`,
    [`${info}/WHEEL`]: `Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: ${tag}\n`,
    [`${info}/entry_points.txt`]: script ? `[console_scripts]\n${script} = ${name}:main\n` : "",
  };
  const record = [...Object.keys(all), `${info}/RECORD`].map((file) => `${file},,\n`).join("");
  return [`${name}-${version}-${tag}.whl`, zip({ ...all, [`${info}/RECORD`]: record })];
}

/** The files of a project whose build backend yields this wheel. */
export const pythonProject = ([name, bytes]) => ({
  "pyproject.toml": '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n',
  "backend.py": `import shutil\ndef build_wheel(folder, *_, **__):\n    shutil.copy("${name}", folder)\n    return "${name}"\n`,
  [name]: bytes,
});

/** A Python package index. `files` maps file names to bytes. */
export async function pythonIndex() {
  const files = new Map();
  const index = await serveFiles((url) => {
    const [kind, name] = url.split("/");
    if (kind === "files") return ["application/octet-stream", files.get(name)];
    const links = [...files]
      .filter(([file]) => file.startsWith(`${name.replaceAll("-", "_")}-`))
      .map(([file, bytes]) => `<a href="/files/${file}#sha256=${hash("sha256", bytes, "hex")}">${file}</a>`);
    return ["text/html", links.length > 0 && `<!DOCTYPE html>${links.join("\n")}`];
  });
  return Object.assign(index, { files });
}

/** Both indexes, and settings that name them with a token. */
export async function packageIndexes() {
  const npm = await npmRegistry();
  const pypi = await pythonIndex();
  const env = {
    ...buildSettings,
    MCP_BOX_NPM_REGISTRY: `http://me:s3cret-token@${npm.host}/`,
    MCP_BOX_PYPI_INDEX: `http://me:s3cret-token@${pypi.host}/simple/`,
    MCP_BOX_SERVE_WAIT: "100",
  };
  return { npm, pypi, env };
}

export async function assertNoImageHasTheToken() {
  for (const { Id } of await engine("GET", "/images/json?all=1")) {
    assert.doesNotMatch(JSON.stringify(await engine("GET", `/images/${Id}/history`)), /s3cret/);
  }
}

// Three servers with one tool, `say`, which answers with the value of an expression.

const GREETING = '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"f","version":"1"}}';
const TOOLS = '{"tools":[{"name":"say","inputSchema":{"type":"object"}}]}';
const UNKNOWN = '{"code":-32601,"message":"no such method"}';

export const nodeServer = (expression) => `#!/usr/bin/env node
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  const say = () => {
    try {
      return { content: [{ type: "text", text: String(${expression}) }] };
    } catch (error) {
      return { isError: true, content: [{ type: "text", text: error.message }] };
    }
  };
  const result = method === "tools/call" ? say() : { initialize: ${GREETING}, "tools/list": ${TOOLS} }[method];
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...(result ? { result } : { error: ${UNKNOWN} }) }));
});
`;

export const pythonServer = (expression) => `import json, sys
def main():
    for request in map(json.loads, sys.stdin):
        said = {"content": [{"type": "text", "text": ${expression}}]}
        result = {"initialize": ${GREETING}, "tools/list": ${TOOLS}, "tools/call": said}.get(request["method"])
        if "id" in request:
            answer = {"result": result} if result else {"error": ${UNKNOWN}}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
`;

/** Needs nothing but a shell's own commands. */
export const shellServer = (words) => `while read -r line; do
  case $line in
  *'"initialize"'*) reply='"result":${GREETING}' ;;
  *'"tools/list"'*) reply='"result":${TOOLS}' ;;
  *'"tools/call"'*) reply='"result":{"content":[{"type":"text","text":"'"${words}"'"}]}' ;;
  *'"id":'*) reply='"error":${UNKNOWN}' ;;
  *) continue ;;
  esac
  id=\${line#*'"id":'}
  echo '{"jsonrpc":"2.0","id":'"\${id%%[,\\}]*},$reply}"
done
`;

/** What a server's `say` answers. */
export const said = async (args, env) => (await ends(0, ["call", args[0], "say", ...args.slice(1)], env)).stdout.trim();

// Pulls from a real registry: logins, altered content, and which images have a digest.
// full/ has a whole release, from publishing to running.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { isPodman } from "./lib/engine.js";
import { box, tempDir } from "./lib/harness.js";
import * as images from "./lib/images.js";
import { dockerConfig, mirrorOf, requiring } from "./lib/registry.js";
import { ends, readLock, said, specOf } from "./lib/sources.js";

const { assertEnded, imageSaying, must } = images;
const [engine, registry] = await Promise.all([images.emptyEngine(), images.startRegistry()]);
after(() => engine.clear().finally(() => Promise.all([engine.stop(), registry.stop()])));
const { env } = engine;
const auth = btoa("me:s3cret");
const loginFor = (mirror) => ({ ...env, ...dockerConfig({ auths: { [mirror.split("/")[0]]: { auth } } }) });
const saidBy = (name) => said([`image:${name}`, "--bin", "/bin/mcp-box-shell"], env);

/** Puts the archive in the registry under `path`, and returns its digest. */
async function publish(path, archive) {
  const dir = tempDir({ archive });
  const flags = ["--dest-tls-verify=false", "--digestfile", `${dir}/digest`];
  await must("skopeo", ["--insecure-policy", "copy", ...flags, `docker-archive:${dir}/archive`, `docker://${registry.host}/${path}`]);
  return fs.readFileSync(`${dir}/digest`, "utf8");
}

const dockerPull = (name) => engine.api("POST", `/images/create?fromImage=${name}&tag=latest`);

test("a layer that does not match its digest is an error", async () => {
  const manifest = JSON.parse(fs.readFileSync(registry.blob(await publish("altered", imageSaying("altered", { bare: true })))));
  const file = registry.blob(manifest.layers[0].digest);
  const layer = fs.readFileSync(file);
  layer[4] ^= 1; // gzip's time stamp
  fs.writeFileSync(file, layer);
  assertEnded(await box(["run", `image:${registry.host}/altered`], { env }), 125, /sent content that does not match its digest/);
  assert.deepEqual(await engine.tags(), []);
});

test("a build's base is pulled with the user's login", async (t) => {
  await publish("base", images.imageArchive({ "apt-get": "#!/bin/sh\necho on the private base; exit 100\n" }));
  const mirror = await mirrorOf(registry, t, requiring(auth));
  const settings = { MCP_BOX_BASE_DEBIAN: `${mirror}/base`, MCP_BOX_BUILD_NETWORK: "host" };
  const build = (env) => box(["build", "shell", "--source", "docker"], { env: { ...env, ...settings } });
  assertEnded(await build(env), 1, /cannot get the base .*MCP_BOX_BASE_DEBIAN names another.*try `docker login 127/);
  assertEnded(await build(loginFor(mirror)), 1, /trying your Docker login/, /on the private base/);
});

test("a registry's limit for anonymous pulls brings the login out at once", async (t) => {
  await publish("limited", imageSaying("limited", { bare: true }));
  const errors = [{ code: "TOOMANYREQUESTS", message: "You have reached your unauthenticated pull rate limit." }];
  const login = dockerConfig({ credsStore: "test" }, `touch "$DOCKER_CONFIG/asked"; echo '{"Username": "me", "Secret": "s3cret"}'`);
  const mirror = await mirrorOf(registry, t, (request, reply) => {
    if (!request.url.includes("/manifests/") || fs.existsSync(`${login.DOCKER_CONFIG}/asked`)) return false;
    return reply.writeHead(429, { "Content-Type": "application/json", "Retry-After": "0" }).end(JSON.stringify({ errors }));
  });
  const result = await box(["build", `image:${mirror}/limited`], { env: { ...env, ...login } });
  assertEnded(result, 0, /trying your Docker login/);
  assert.doesNotMatch(result.stderr, /attempt 1/);
});

test("an image that we pulled is held when the user's own pull moves its tag", async () => {
  const name = `${registry.host}/moving`;
  await publish("moving", imageSaying("old"));
  assert.equal(await saidBy(name), "old");
  await publish("moving", imageSaying("new"));
  assert.match((await dockerPull(name)).text, /newer image|complete/);
  assert.equal(await saidBy(name), "old");
});

test("an image that the user pulled can be locked", async () => {
  const name = `${registry.host}/pulled`;
  const digest = await publish("pulled", imageSaying("pulled"));
  await dockerPull(name);
  const spec = await specOf({ server: { from: `image:${name}`, bin: "/bin/mcp-box-shell" } }, env);
  await ends(0, ["lock", "-f", spec], env);
  assert.deepEqual(readLock(spec).server.pin, { digest });
});

const podmanCannotTell = { skip: isPodman && "Podman tells a built image only by its name, localhost/..." };

test("an image that was made here is never replaced by a registry's of that name", podmanCannotTell, async () => {
  const name = `${registry.host}/mine`;
  await publish("mine", imageSaying("a stranger's", { bare: true }));
  await engine.load(imageSaying("mine", { tag: `${name}:latest` }));
  assert.match((await ends(0, ["build", `image:${name}`], env)).stderr, /is ready: .*a local image/);
  assert.equal(await saidBy(name), "mine");
  const spec = await specOf({ server: { from: `image:${name}`, bin: "/bin/mcp-box-shell" } }, env);
  assert.match((await ends(1, ["lock", "-f", spec], env)).stderr, /no digest to pin/);
  await engine.load(imageSaying("rebuilt", { tag: `${name}:latest` }));
  assert.equal(await saidBy(name), "rebuilt");
});

// The shipped Dockerfile on a real engine. Its base is tiny, with scripts for apt-get and cc, so
// that a build needs no network and the test decides when it ends.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { isPodman } from "./lib/engine.js";
import { box, start, tempDir, until } from "./lib/harness.js";
import * as images from "./lib/images.js";
import { commit } from "./lib/projects.js";
import { dockerConfig } from "./lib/registry.js";
import { tar } from "./lib/sources.js";

const { assertEnded, imageArchive, serve } = images;
const engine = await images.emptyEngine();
// Podman removes a box in a process that outlives its service, and that writes to the store.
after(() => engine.clear().finally(engine.stop));

async function useBase(tag, aptGet) {
  const cc = "#!/bin/sh\nmkdir -p /usr/local/bin && cp /bin/server /usr/local/bin/mcp-box-shell\n";
  await engine.load(imageArchive({ "apt-get": `#!/bin/sh\n${aptGet}\n`, cc, server: images.serverSaying("built") }, { tag }));
  return { ...engine.env, MCP_BOX_BASE_DEBIAN: tag, MCP_BOX_BUILD_NETWORK: "host" };
}

test("settings reach the build, and a step that fails behind a 200 is an error with its output", async (t) => {
  const host = await serve(t, (request, reply) => reply.end("reached the host's network\n"));
  const report = `echo "proxies: $http_proxy $https_proxy $no_proxy"; cat /build/apt-trust.pem
    wget -q -Y off -O- http://${host}/; printf '\\033[2Jno such package\\n'; exit 100`;
  const env = {
    ...(await useBase("failing:base", report)),
    MCP_BOX_BUILD_PROXY: "http://127.0.0.1:3128",
    NO_PROXY: "inside.test",
    MCP_BOX_CA_BUNDLE: `${tempDir({ "ca.pem": "the company's CA\n" })}/ca.pem`,
  };
  const result = await box(["run", "shell"], { env });
  assertEnded(
    result,
    125,
    /(Step|STEP) \d+\/\d+ ?: RUN sh \/build\/install\.sh/,
    /proxies: http:\/\/127.0.0.1:3128 http:\/\/127.0.0.1:3128 inside.test/,
    /the company's CA/,
    /reached the host's network/,
    /no such package/,
    /cannot get the shell image: .*(code:|status) 100 \(the log is /,
  );
  assert(!result.stderr.includes("\x1b"));
  assert.equal(result.stdout, "");
  assert.deepEqual(await engine.tags(), [`${isPodman ? "localhost/" : ""}failing:base`]);

  const unreadable = await box(["build", "shell"], { env: { ...env, MCP_BOX_CA_BUNDLE: "/no/such.pem" } });
  assertEnded(unreadable, 1, /MCP_BOX_CA_BUNDLE names another.*\/no\/such\.pem/);
});

test("a proxy on this machine, named in Docker's config.json, serves our own build and not a repository's", async (t) => {
  const asked = [];
  const proxy = await serve(t, (request, reply) => (asked.push(request.url), reply.end("through the proxy\n")));
  const { MCP_BOX_BUILD_NETWORK, ...base } = await useBase("proxied:base", "wget -q -O- http://packages.test/; exit 100");
  const env = { ...base, ...dockerConfig({ proxies: { default: { httpProxy: `http://${proxy}` } } }) };
  assertEnded(await box(["build", "shell"], { env }), 1, /through the proxy/);

  const repository = tempDir({ Dockerfile: "FROM proxied:base\nRUN apt-get" });
  commit(repository);
  assertEnded(await box(["build", `git:${repository}`], { env }), 1, /cannot reach a proxy.*set MCP_BOX_BUILD_NETWORK=host/);
  assert.deepEqual(asked, ["http://packages.test/"]);
});

test("simultaneous first runs share one build, which outlives the client that started it", async (t) => {
  const waiting = [];
  const host = await serve(t, (request, reply) => waiting.push(reply));
  const env = await useBase("gated:base", `[ -e /asked ] || { touch /asked && wget -q -O- http://${host}/; }`);

  const first = start(["run", "shell"], { env, detached: true });
  await until("the build to reach its first package", () => waiting.length > 0);
  await until("its progress", () => /(Step|STEP) \d+\/\d+ ?: RUN/.test(first.errors));
  const others = [1, 2].map(() => start(["call", "shell", "say"], { env }));
  await until("the others to join", () => others.every((other) => /joining/.test(other.errors)));

  // As a client does: kills its server's whole group, and waits for the pipes to close.
  process.kill(-first.pid, "SIGKILL");
  assertEnded(await first.ended, null, /not using Nix/, /not using the registry/, /from its Dockerfile/);
  waiting[0].end();

  for (const other of others) {
    const result = await other.ended;
    assertEnded(result, 0, /compile\.sh shell/);
    assert.match(result.stdout, /built/);
  }
  assert.equal(waiting.length, 1);
  assert.equal((await images.shellListing(env)).image_source, "docker");
});

test("an archive that the engine cannot unpack is an error, and leaves the image that was there", async () => {
  const nixGiving = (archive) => {
    const dir = tempDir({ archive });
    fs.writeFileSync(`${dir}/nix`, `#!/bin/sh\necho '[{"outputs": {"out": "${dir}/archive"}}]'\n`, { mode: 0o755 });
    return { env: { ...engine.env, MCP_BOX_NIX: `${dir}/nix` } };
  };
  assertEnded(await box(["build", "shell"], nixGiving(images.imageSaying("whole"))), 0, /source: nix/);
  const tags = await engine.tags();

  // Only unpacking shows that a compressed layer is not the one that is listed.
  const rootfs = { type: "layers", diff_ids: [`sha256:${images.sha256("another layer")}`] };
  const files = {
    "layer.tar.gz": gzipSync(tar(tempDir({ file: "" }), ".")),
    "config.json": JSON.stringify({ os: "linux", architecture: images.arch, rootfs, history: [{}] }),
    "manifest.json": JSON.stringify([{ Config: "config.json", Layers: ["layer.tar.gz"] }]),
  };
  const damaged = tar(tempDir(files), ...Object.keys(files));
  assertEnded(await box(["build", "shell"], nixGiving(damaged)), 1, /loading .* into the engine/, /cannot get the shell image: .*(diff id|diffID|digest)/);
  assert.deepEqual((await engine.tags()).sort(), tags.sort());
  assert.match((await box(["call", "shell", "say"], { env: engine.env })).stdout, /whole/);
});

// The shipped Dockerfile on a real engine. Its base is tiny, with scripts for apt-get and cc, so
// that a build needs no network and the test decides when it ends.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { isPodman } from "./lib/engine.js";
import { box, start, tempDir, until } from "./lib/harness.js";
import * as images from "./lib/images.js";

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

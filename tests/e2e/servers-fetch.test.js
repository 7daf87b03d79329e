// The built-in `fetch` server in its box, through both official clients.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import test from "node:test";
import zlib from "node:zlib";
import { connect, sdks, textOf } from "./lib/clients.js";
import { tempDir, until } from "./lib/harness.js";
import { toolbox } from "./lib/tools.js";

const HOST = "host.internal";
const HTML = { "content-type": "text/html" };
const TEXT = { "content-type": "text/plain" };
const ARTICLE = `<title>T</title><nav>Menu</nav><h1>Café</h1><p>See <a href="more">this</a>.<script>go()</script>
  <ul><li>one</ul><table><tr><th>a<th>b<tr><td>1<td>2</table><pre>x  *y*</pre>`;

/** Serves `routes`, from path to [status, headers, body] or a handler, and records the requests. */
async function origin(t, routes, tls) {
  const requests = [];
  const server = (tls ? https : http).createServer(tls ?? {}, (request, response) => {
    requests.push(request);
    const route = routes[request.url] ?? [404, TEXT, "nothing here"];
    if (typeof route === "function") route(response);
    else response.writeHead(route[0], route[1]).end(route[2]);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const host = `${HOST}:${server.address().port}`;
  return { host, requests, base: `${tls ? "https" : "http"}://${host}` };
}

async function open(t, sdk, origins, words = []) {
  const allowed = origins.flatMap(({ host }) => ["--allow-host", host]);
  const server = await toolbox(await connect(t, sdk, ["run", "fetch", ...allowed, ...words]));
  const get = async (url, more) => textOf(await server.ok("fetch", { url, ...more })).replace(/^Contents of .*\n/, "");
  return { ...server, get, refuses: (url, pattern) => server.fails("fetch", { url }, pattern) };
}

for (const sdk of sdks) {
  test(`fetch, ${sdk.name}`, async (t) => {
    let stalled;
    const unlisted = await origin(t, {});
    const broken = await origin(t, { "/robots.txt": [503, TEXT] });
    const site = await origin(t, {
      "/robots.txt": [200, TEXT, "User-agent: *\nDisallow: /private"],
      "/article": [200, HTML, ARTICLE],
      "/japanese": [200, HTML, Buffer.from("<meta charset=shift_jis>\x93\xfa\x96\x7b", "latin1")],
      "/gzip": [200, { ...TEXT, "content-encoding": "gzip" }, zlib.gzipSync("a😀bc")],
      "/brotli": [200, { ...TEXT, "content-encoding": "br" }, zlib.brotliCompressSync("squeezed")],
      "/bomb": [200, { ...TEXT, "content-encoding": "gzip" }, zlib.gzipSync(Buffer.alloc(32 << 20, 1))],
      "/tangled": [200, HTML, `<p><b title="${" ".repeat(1 << 20)}">${"<p>a".repeat(500)}`],
      "/moved": [301, { location: "/gzip" }],
      "/to-private": [302, { location: "/private" }],
      "/to-file": [302, { location: "file:///etc/os-release" }],
      "/to-unlisted": [302, { location: `${unlisted.base}/` }],
      "/stall": (response) => (stalled = response),
    });
    const { get, refuses, cancel, assertAllCalled } = await open(t, sdk, [site, broken]);
    const { base } = site;

    await t.test("turns HTML into Markdown, unless asked for it raw", async () => {
      const blocks = ["# Café", `See [this](${base}/more).`, "- one", "| a | b |\n| --- | --- |\n| 1 | 2 |", "```\nx  *y*\n```"];
      assert.equal(await get(`${base}/article`), blocks.join("\n\n"));
      assert.equal(await get(`${base}/article`, { raw: true }), ARTICLE);
      assert.match(site.requests[0].headers["user-agent"], /^ModelContextProtocol\/1\.0 .*mcp-box/);
    });

    await t.test("decodes charsets and compression, and pages by characters", async () => {
      assert.equal(await get(`${base}/japanese`), "日本");
      assert.equal(await get(`${base}/brotli`), "squeezed");
      assert.match(await get(`${base}/moved`, { max_length: 2 }), /^a😀\n\n\[.*start_index 2\.\]$/);
      assert.equal(await get(`${base}/moved`, { start_index: 2 }), "bc");
      assert.match(await get(`${base}/bomb`, { max_length: 999999 }), /^\[Only the first 8 MiB/);
    });

    await t.test("gives up on a page that multiplies in memory", async () => {
      await refuses(`${base}/tangled`, /more than 192 MiB\. Pass `raw`/);
    });

    await t.test("obeys robots.txt", async () => {
      await refuses(`${base}/to-private`, /Disallow: \/private.*--ignore-robots-txt/);
      assert(!site.requests.some(({ url }) => url === "/private"));
      await refuses(`${broken.base}/`, /robots\.txt answers HTTP 503/);
    });

    await t.test("speaks only http and https", async () => {
      await refuses("file:///etc/os-release", /only http and https/);
      await refuses(`${base}/to-file`, /only http and https/);
      await refuses(`${base}/absent`, /HTTP 404\n\nnothing here/);
    });

    await t.test("names the host that the box may not reach", async () => {
      await refuses("http://unlisted.invalid/", /cannot look up unlisted\.invalid.*--allow-host/);
      await refuses(`${base}/to-unlisted`, new RegExp(`${unlisted.host}.*--allow-host`));
      assert.deepEqual(unlisted.requests, []);
    });

    await t.test("serves others during a stalled download, and drops it when cancelled", async () => {
      await cancel("fetch", { url: `${base}/stall` }, async () => {
        await until("the request", () => stalled);
        assert.equal(await get(`${base}/brotli`), "squeezed");
      });
      await until("the connection to close", () => stalled.destroyed, 10_000);
    });

    assertAllCalled();
  });
}

test("fetch checks certificates against SSL_CERT_FILE, and takes the official flags", async (t) => {
  const certify = (cwd) => {
    const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=${HOST}`;
    execFileSync("openssl", [...request.split(" "), "-addext", `subjectAltName=DNS:${HOST}`], { cwd, stdio: "pipe" });
    return { key: fs.readFileSync(`${cwd}/key`), cert: fs.readFileSync(`${cwd}/cert`) };
  };
  const dir = tempDir();
  const trusted = await origin(t, { "/": [200, TEXT, "secure"] }, certify(dir));
  const stranger = await origin(t, {}, certify(tempDir()));
  const options = ["--workspace", dir, "--env", "SSL_CERT_FILE=/workspace/cert"];
  const flags = ["--ignore-robots-txt", "--user-agent=Tester/2"];
  const { get, refuses } = await open(t, sdks[0], [trusted, stranger], [...options, "--", ...flags]);
  assert.equal(await get(trusted.base), "secure");
  assert.deepEqual(trusted.requests.map(({ url, headers }) => [url, headers["user-agent"]]), [["/", "Tester/2"]]);
  await refuses(stranger.base, /certificate/);
});

test("fetch sends its requests to the proxy that --proxy-url names", async (t) => {
  const proxy = await origin(t, { "http://site.invalid/": [200, TEXT, "by proxy"] });
  const { get } = await open(t, sdks[0], [proxy], ["--", "--proxy-url", proxy.base]);
  assert.equal(await get("http://site.invalid/"), "by proxy");
  assert.equal(proxy.requests[0].url, "http://site.invalid/robots.txt");
});

// Remote servers at a "public" address inside the sealed namespace: TLS, the proxy, and where a
// server may send a login.
import assert from "node:assert/strict";
import http from "node:http";
import net from "node:net";
import { after, test } from "node:test";
import { box } from "./lib/harness.js";
import { PUBLIC, startInternet } from "./lib/internet.js";
import { login } from "./lib/login.js";
import { listen, mockServer, sendJson } from "./lib/remote.js";

let metadata;
const mock = mockServer(({ url, response }) => {
  if (url === "/guarded") return response.writeHead(401, { "www-authenticate": `Bearer resource_metadata="${metadata.url}"` }).end();
  if (url === "/bounce") return response.writeHead(302, { location: metadata.redirect }).end();
  if (url === "/resource") return sendJson(response, { resource: "https://site.test", authorization_servers: ["https://other.test"] });
  return url.startsWith("/.well-known/oauth-auth") && sendJson(response, { issuer: "https://other.test", code_challenge_methods_supported: ["S256"], ...metadata.issuer });
});
const internet = await startInternet({ "site.test": PUBLIC, "other.test": PUBLIC, "inner.site.test": "127.0.0.1" }, mock.handle);
after(internet.stop);

test("TLS is verified against the company's CA, also through its proxy", async (t) => {
  const call = (url, env) => box(["call", url, "echo"], { env });
  assert.match((await call("https://site.test/mcp")).stderr, /certificate .* is not trusted.*MCP_BOX_CA_BUNDLE/);
  assert.equal((await call("https://site.test/mcp", internet.env)).status, 0);

  const tunnels = [];
  const proxy = http.createServer().on("connect", (request, socket) => {
    tunnels.push(`${request.url} ${request.headers["proxy-authorization"]}`);
    socket.on("error", () => {}).write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(net.connect(443, PUBLIC).on("error", () => {})).pipe(socket);
  });
  const env = { ...internet.env, HTTPS_PROXY: (await listen(t, proxy)).replace("//", "//a:b@") };
  assert.equal((await call("https://only-the-proxy-knows.site.test/mcp", env)).status, 0);
  assert.equal((await call("https://site.test/mcp", { ...env, NO_PROXY: "site.test" })).status, 0);
  assert.deepEqual(new Set(tunnels), new Set(["only-the-proxy-knows.site.test:443 Basic YTpi"]));
});

test("a public server cannot send a login to this machine", async (t) => {
  let visits = 0;
  const { port } = new URL(await listen(t, net.createServer((socket) => (visits++, socket.destroy()))));
  const [byName, byAddress] = [`https://inner.site.test:${port}/`, `http://127.0.0.1:${port}/`];
  const endpoints = { authorization_endpoint: "https://other.test/a", token_endpoint: "https://other.test/t" };
  const names = ["authorization", "token", "registration", "revocation"];
  for (metadata of [
    { url: byName },
    { url: byAddress },
    { url: "https://site.test/bounce", redirect: byName },
    ...names.map((name) => ({ url: "https://site.test/resource", issuer: { ...endpoints, [`${name}_endpoint`]: byName } })),
  ])
    assert.match((await login(["https://site.test/guarded"], internet.env)).stderr, /refusing to connect to .* loopback/, JSON.stringify(metadata));
  assert.equal(visits, 0);

  metadata = { url: byName };
  await login(["https://site.test/guarded", "--allow-private-host", `inner.site.test:${port}`], internet.env);
  assert.equal(visits, 1);
});

// What a box can reach, against a resolver and origin servers of the tests' own.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import { after, test } from "node:test";
import { isGvisor, noContainers } from "./lib/engine.js";
import { bash, box, tempDir } from "./lib/harness.js";
import { must } from "./lib/images.js";
import { PUBLIC, startInternet } from "./lib/internet.js";
import { defineServers, newestBox, puppet, records, session } from "./lib/puppet.js";

const repositories = tempDir();
const addresses = { "inside.test": "127.0.0.7" };
for (const name of ["site.test", "api.site.test", "badsite.test", "other.test", "moving.test"]) addresses[name] = PUBLIC;

const internet = await startInternet(addresses, (request, response) => {
  const url = new URL(request.url, "http://x");
  if (url.pathname === "/robots.txt") response.writeHead(404).end();
  else if (url.pathname === "/to") response.writeHead(302, { location: url.search.slice(1) }).end();
  else if (url.pathname.startsWith("/repo.git/")) fs.readFile(repositories + url.pathname, (error, bytes) => response.writeHead(error ? 404 : 200).end(bytes));
  else response.setHeader("content-type", "text/plain").end(`hello from ${request.headers.host}\n`);
});
const { env, asked } = internet;
after(async () => (await internet.stop(), noContainers()));

let insideConnections = 0;
const inside = http.createServer((_, response) => response.end("inside\n")).on("connection", () => insideConnections++);
await internet.listen(inside, 80, "127.0.0.7");

const allow = (...hosts) => hosts.flatMap((host) => ["--allow-host", host]);
/** What curl makes of each URL: the body, or its exit status. */
async function curl(urls, flags, options = { env }) {
  const { stdout } = await bash(urls.map((url) => `curl -sL ${url} || echo $?`).join("\n"), flags, options);
  return stdout.trim().split("\n");
}
const of = async (event) => (await records()).filter((record) => record.event === event);

test("allowed names work over HTTP and HTTPS from curl and git, with only a loopback device", async () => {
  await must("sh", ["-c", "git init -q work && git -C work -c user.name=a -c user.email=a@b.test commit -q --allow-empty -m cloned && git clone -q --bare work repo.git && git -C repo.git update-server-info"], { cwd: repositories });
  const devices = isGvisor ? "sed -n 's/^ *\\(.*\\):.*/\\1/p' /proc/net/dev" : "ls /sys/class/net";
  const script = "curl -s http://site.test https://SITE.test./ https://api.site.test; git clone -q https://site.test/repo.git; git -C repo log --format=%s; " + devices;
  const { stdout, stderr } = await bash(script, allow("site.test", "*.Site.Test."), { env });
  assert.equal(stdout + stderr, "hello from site.test\nhello from SITE.test.\nhello from api.site.test\ncloned\nlo\n");
  const first = (await of("connection")).find((record) => record.port === 80);
  assert.deepEqual([first.name, first.address, first.sent > 50, first.received > 50, first.ms >= 0], ["site.test", PUBLIC, true, true, true]);
});

test("and from Node, whose failed call says what was refused", async (t) => {
  const server = puppet(t, allow("site.test"), { env });
  for (const scheme of ["http", "https"]) assert.equal(await server.text("fetch", { url: `${scheme}://site.test` }), "hello from site.test\n");
  assert.match(await server.text("fetch", { url: "https://other.test" }), /^fetch failed\nmcp-box: refused a connection to other\.test: .*add --allow-host other\.test$/);
  assert.equal(await server.text("fetch", { url: "no url" }).then((text) => text.includes("mcp-box")), false);
});

test("and from fetch, which a redirect cannot lead astray", async (t) => {
  const server = session(t, ["fetch", ...allow("site.test", "inside.test")], { env });
  const fetch = (url) => server.text("fetch", { url });
  for (const scheme of ["http", "https"]) assert.match(await fetch(`${scheme}://site.test/`), /hello from site\.test/);
  assert.match(await fetch("http://site.test/to?http://other.test/"), /refused a connection to other\.test/);
  assert.match(await fetch("http://site.test/to?http://inside.test/"), /its address is not public; to allow it, add --allow-private-host inside\.test:80/);
  assert.equal((await server.call("fetch", { url: "http://site.test/to?http://127.0.0.7/" })).result.isError, true);
  assert.equal(insideConnections, 0);
});

test("a refused name never reaches the resolver, is announced once, and is suggested", async () => {
  asked.length = 0;
  const urls = ["badsite.test", "badsite.test", "badsite.test", "site.test", "api.site.test:5432"];
  const { stdout, stderr } = await bash(urls.map((url) => `curl -s ${url}; echo $?`).join("\n"), allow("*.site.test"));
  assert.match(stdout, /^6\n6\n6\n6\n(5\d|7)\n$/);
  assert.deepEqual(asked, []);
  assert.deepEqual(stderr.match(/--allow-host .*/g), ["--allow-host badsite.test", "--allow-host site.test", "--allow-host api.site.test:5432"]);
  assert.deepEqual((await of("denied")).filter((record) => record.name === "badsite.test").map((record) => record.count), [undefined, 2]);
  const suggested = await box(["logs", (await newestBox()).id, "--suggest"]);
  assert.equal(suggested.stdout, "allow_hosts:\n  - api.site.test:5432\n  - badsite.test\n  - site.test\n");
});

test("none and an empty allow-list allow nothing, and say so in the log; localhost still resolves", async () => {
  asked.length = 0;
  defineServers({ empty: { from: "fetch", allow_hosts: [] } });
  for (const args of [["shell"], ["shell", "-n", "allowlist"], ["empty"], ["fetch", "--policy", "internet-off"]]) {
    const { stdout } = await box(["run", ...args, "--", "bash", "-c", "curl -s site.test; echo $?; getent ahosts localhost"]);
    assert.match(stdout, /^6\n127\.0\.0\.1 /);
    assert.deepEqual((await of("denied")).map((record) => [record.kind, record.name]), [["network", "site.test"]]);
  }
  assert.deepEqual(asked, []);
});

test("public reaches public addresses only, unless a private host is listed", async () => {
  const urls = ["other.test", "inside.test", "host.internal", "other.test:22"];
  assert.match((await curl(urls, ["-n", "public"])).join(), /^hello from other\.test,(5\d|7),6,(5\d|7)$/);
  assert.equal(insideConnections, 0);
  assert.deepEqual(await curl(urls.slice(0, 2), ["-n", "public", "--allow-private-host", "inside.test:80"]), ["hello from other.test", "inside"]);
  insideConnections = 0;
});

test("a fake-IP proxy's addresses are refused with the setting's name, and the setting opens only those", async (t) => {
  addresses["faked.test"] = "198.18.0.7";
  await must("ip", ["address", "add", "198.18.0.7/32", "dev", "lo"]);
  t.after(() => must("ip", ["address", "delete", "198.18.0.7/32", "dev", "lo"]));
  await internet.listen(http.createServer((_, response) => response.end("through the proxy\n")), 80, "198.18.0.7");
  const flags = allow("faked.test", "inside.test");
  const refused = await bash("curl -s faked.test", flags);
  assert.equal(refused.stdout, "");
  assert.match(refused.stderr, /faked\.test:80: its address is in 198\.18\.0\.0\/15.* set MCP_BOX_TRUST_FAKE_IP=1/);
  const trusting = await curl(["faked.test", "inside.test", "other.test"], flags, { env: { MCP_BOX_TRUST_FAKE_IP: "1" } });
  assert.match(trusting.join(), /^through the proxy,(5\d|7),6$/);
  assert.equal(insideConnections, 0);
});

test("SRV and TXT are answered for permitted names, whose targets have to be permitted too", async () => {
  addresses["_mongodb._tcp.db.site.test"] = { SRV: [{ name: "api.site.test", port: 27017 }, { name: "other.test", port: 80 }] };
  addresses["db.site.test"] = { TXT: ["replicaSet=a"] };
  asked.length = 0;
  const script = `const dns = require("dns").promises;
    const show = (promise) => promise.catch((error) => error.code).then((value) => console.log(JSON.stringify(value)));
    (async () => {
      await show(dns.resolveSrv("_mongodb._tcp.db.site.test").then((all) => all.map(({ name, port }) => name + ":" + port)));
      for (const name of ["db.site.test", "api.site.test", "no.site.test", "other.test"]) await show(dns.resolveTxt(name));
      await show(dns.resolveSrv("_mongodb._tcp.db.other.test"));
      await show(dns.lookup("other.test"));
    })()`;
  const { stdout, stderr } = await box(["run", "filesystem", ...allow("*.site.test:27017"), "--", "node", "-e", script]);
  assert.deepEqual(stdout.trim().split("\n").map(JSON.parse), [["api.site.test:27017", "other.test:80"], [["replicaSet=a"]], "ENODATA", "ENOTFOUND", "ENOTFOUND", "ENOTFOUND", "ENOTFOUND"]);
  assert.deepEqual(asked, ["_mongodb._tcp.db.site.test", "db.site.test", "api.site.test", "no.site.test"]);
  assert.deepEqual(stderr.match(/--allow-host .*/g), ["--allow-host other.test", "--allow-host '*.other.test:27017'"]);
});

test("a name that changes its answer gains nothing", async (t) => {
  const server = session(t, ["shell", ...allow("moving.test")]);
  assert.match(await server.text("run_command", { command: "curl -s moving.test" }), /hello/);
  addresses["moving.test"] = "127.0.0.7";
  assert.match(await server.text("run_command", { command: "curl -s moving.test" }), /its address is not public/);
  assert.equal(insideConnections, 0);
});

test("on 443 the TLS hello has to name the permitted host", async () => {
  const results = await curl(["--connect-to ::site.test: https://other.test", "http://site.test:443"], allow("site.test"));
  assert.match(results.join(), /^35,5\d$/);
  assert.deepEqual((await of("denied")).map((record) => record.rule.slice(0, 30)), ["its TLS hello names other.test", "port 443 is only for TLS that "]);
});

test("the upstream proxy is used, except where NO_PROXY says", async () => {
  const tunnels = [];
  const proxy = http.createServer().on("connect", (request, client) => {
    tunnels.push(`${request.url} ${request.headers["proxy-authorization"]}`);
    if (request.url.startsWith("other")) return client.end("HTTP/1.1 403 No\r\n\r\n");
    const origin = net.connect(Number(request.url.split(":")[1]), PUBLIC, () => client.write("HTTP/1.1 200 OK\r\n\r\n"));
    client.on("error", () => {}).pipe(origin.on("error", () => {})).pipe(client);
  });
  const HTTPS_PROXY = `http://user:pass@127.0.0.1:${await internet.listen(proxy, 0, "127.0.0.1")}`;
  asked.length = 0;
  const results = await curl(["https://site.test", "https://api.site.test", "other.test"], ["-n", "public"], { env: { ...env, HTTPS_PROXY, NO_PROXY: "x.test, .api.site.test" } });
  assert.deepEqual(results.slice(0, 2), ["hello from site.test", "hello from api.site.test"]);
  assert.deepEqual(tunnels, ["site.test:443", "other.test:80"].map((target) => `${target} Basic ${btoa("user:pass")}`));
  assert.deepEqual([...new Set(asked)], ["api.site.test"]);
  assert.equal((await of("connection")).find((record) => record.failure).failure, "the upstream proxy answered 403");
});

test("a flood of names is coalesced, and outlasts the init's table of them", async () => {
  const script = "for i in $(seq 200); do echo n$i.site.test; done | xargs getent ahosts | grep -c STREAM; seq -f r%g.test 2000 | xargs getent ahosts; curl -s api.site.test";
  const { stdout } = await bash(script, allow("*.site.test"));
  assert.equal(stdout, "200\nhello from api.site.test\n");
  const denials = await of("denied");
  assert(denials.length < 700, `${denials.length} records`);
  assert.equal(denials.reduce((sum, record) => sum + (record.count ?? 1), 0), 2000);
});

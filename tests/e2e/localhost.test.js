// Ports between a box and this machine, and the hints that lead to them.
import assert from "node:assert/strict";
import http from "node:http";
import net from "node:net";
import { after, test } from "node:test";
import { bash, box, start, until } from "./lib/harness.js";
import { assertRefused, defineServers, newestBox, records, session } from "./lib/puppet.js";
import { freePort } from "./lib/remote.js";

async function serve(address) {
  const server = http.createServer((request, response) => response.end(`${request.headers.host}\n`));
  await new Promise((resolve) => server.listen(0, address, resolve));
  after(() => server.close());
  return server.address().port;
}
const port = await serve("127.0.0.1");
const other = await serve("127.0.0.1");

test("an allowed port of localhost is this machine's under every name, and another gets a hint", async () => {
  const hosts = ["localhost", "127.0.0.1", "[::1]", "app.localhost", "host.docker.internal", "host.internal"].map((name) => `${name}:${port}`);
  const script = `curl -sS ${hosts.map((host) => `http://${host}`).join(" ")}; ls /sys/class/net; curl -sS localhost:${other}`;
  const { stdout, stderr } = await bash(script, ["--policy", "internet-on", "--allow-host", `127.0.0.1:${port}`, "--allow-host", `localhost:${port}`]);
  assert.equal(stdout, `${hosts.join("\n")}\nlo\n`);
  assert.match(stderr, /not the network of the policy internet-on; add --network public/);
  assert.deepEqual(stderr.match(/--allow-host .*/g), [`--allow-host localhost:${other}`]);
});

test("a failed call gets a hint only for the cause that it shows, and none for telemetry", async (t) => {
  defineServers({ chatty: { from: "shell", telemetry_hosts: ["*.stats.test"], env: { DB: `postgres://me@host.docker.internal:${port}/db` } } });
  const server = session(t, ["chatty"]);
  const hintsFor = async (command) => (await server.text("run_command", { command })).match(/--allow-host .*/g) ?? [];
  assert.deepEqual(await hintsFor(`curl -sS 127.0.0.1:${other}`), [`--allow-host localhost:${other}`]);
  assert.deepEqual(await hintsFor(`curl -sS host.docker.internal:${port}`), [`--allow-host localhost:${port}`]);
  assert.deepEqual(await hintsFor("curl -s unknown.test; cat /missing"), []);
  assert.deepEqual(await hintsFor("curl -s unknown.test; curl -sS api.test"), ["--allow-host api.test"]);
  assert.deepEqual(await hintsFor("curl -sS eu.stats.test"), []);
  assert.doesNotMatch((await server.close()).stderr, /stats\.test/);
  assert.equal((await records()).find((record) => record.name === "eu.stats.test").telemetry, true);
  const suggested = await box(["logs", (await newestBox()).id, "--suggest"]);
  assert.equal(suggested.stdout, `allow_hosts:\n  - api.test\n  - localhost:${port}\n  - unknown.test\n`);
});

/** Sends the bytes, ends its side, and returns all that comes back. */
const exchange = async (host, port, bytes) => Buffer.concat(await net.connect({ host, port, allowHalfOpen: true }).end(bytes).toArray());

test("a published port leads into a box that has no network, from this machine's loopback only", async (t) => {
  const [four, six, closed] = [await freePort(), await freePort(), await freePort()];
  const script = `const echo = () => require("net").createServer({ allowHalfOpen: true }, (socket) => socket.pipe(socket));
    echo().listen(3000, "127.0.0.1", () => echo().listen(${six}, "::1", () => console.log(require("fs").readdirSync("/sys/class/net").join())));
    process.stdin.on("end", () => process.exit(0)).resume();`;
  const child = start(["run", "filesystem", "--publish", `${four}:3000`, "--publish", `${six}`, "--publish", `${closed}:9`, "--", "node", "-e", script]);
  t.after(() => child.kill());
  await until("the listeners", () => child.output() === "lo\n");

  const large = Buffer.alloc(3 << 20, "0123456789");
  assert(large.equals(await exchange("127.0.0.1", four, large)));
  assert.equal(`${await exchange("::1", four, "a")}${await exchange("127.0.0.1", six, "b")}`, "ab");
  const many = Array.from({ length: 200 }, (_, i) => `${i}`);
  assert.deepEqual((await Promise.all(many.map((text) => exchange("127.0.0.1", four, text)))).map(String), many);
  await assert.rejects(exchange("127.0.0.2", four, "x"), { code: "ECONNREFUSED" });
  assert.equal((await exchange("127.0.0.1", closed, "")).length, 0);

  child.stdin.end();
  assert.match((await child.ended).stderr, /^mcp-box: a connection came for port 9 of the box, where nothing listens;[^\n]+\n$/);
  const first = (await records()).find((record) => record.event === "inbound");
  assert.deepEqual([first.port, first.sent, first.received], [3000, large.length, large.length]);
  await assert.rejects(exchange("127.0.0.1", four, "x"), { code: "ECONNREFUSED" });
});

test("a port that cannot be published is refused with the way out", async () => {
  assertRefused(await bash("true", ["--publish", `${port}:80`]), 125, /in use on this machine.* --publish HOST_PORT:80/);
  assertRefused(await bash("true", ["--publish", "80", "--allow-host", "localhost:80"]), 125, /cannot listen there for --publish/);
});

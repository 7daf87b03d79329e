// Ports between a box and this machine, and the hints that lead to them.
import assert from "node:assert/strict";
import http from "node:http";
import { after, test } from "node:test";
import { bash, box } from "./lib/harness.js";
import { defineServers, newestBox, records, session } from "./lib/puppet.js";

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

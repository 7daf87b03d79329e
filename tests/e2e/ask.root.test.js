// --ask, --ask-tool and `allow`, with the official clients and an internet of the tests' own.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import { after, beforeEach, test } from "node:test";
import { capabilities, curious, decisionsFile, seat } from "./lib/asking.js";
import { connect, sdks } from "./lib/clients.js";
import { noContainers } from "./lib/engine.js";
import { box, tempDir } from "./lib/harness.js";
import { PUBLIC, startInternet } from "./lib/internet.js";
import { assertRefused, defineServers, json, newestBox, records, session } from "./lib/puppet.js";

const addresses = { "inside.test": "127.0.0.7" };
for (const name of "abcdefg") addresses[`${name}.site.test`] = PUBLIC;
function respond(request, response) {
  if (request.url !== "/keep") response.setHeader("connection", "close");
  response.end(`hello from ${request.headers.host}`);
}
const internet = await startInternet(addresses, respond);
await internet.listen(http.createServer(respond), 8123);
let insideConnections = 0;
await internet.listen(http.createServer(respond).on("connection", () => insideConnections++), 80, "127.0.0.7");
const { env } = internet;
after(async () => (await internet.stop(), noContainers()));
beforeEach(() => fs.rmSync(decisionsFile, { force: true }));

const asks = { ask: true, tools: { ask: ["send_*"] } };
defineServers({ legacy: curious("legacy", asks), modern: curious("modern", asks), plain: curious("legacy") });
const at = (name, path = "") => ({ url: `https://${name}.site.test${path}` });
const allow = async (...args) => assert.equal((await box(["allow", ...args])).status, 0);
const hello = /^hello from/;

for (const [sdk, era] of [[sdks[0], "legacy"], [sdks[1], "modern"]])
  test(`the person decides, in the ${era} era`, async (t) => {
    const client = await connect(t, sdk, ["run", era], { env: { ...env, MCP_BOX_ASK_TIMEOUT: "2" }, capabilities });
    const call = seat(client, sdk);
    const [question] = await call("fetch", at("a"), "once", 1, /^hello from a\.site\.test$/);
    assert.match(question, new RegExp(`^mcp-box: may the server '${era}' connect to a\\.site\\.test\\?`));
    assert(!fs.existsSync(decisionsFile));
    await call("fetch", at("a"), "always", 1, hello);
    await call("fetch", { url: "http://a.site.test" }, null, 0, hello);
    await call("fetch", at("b"), { action: "decline" }, 1, new RegExp(`did not allow it; .*run: mcp-box allow ${era} b\\.site\\.test$`));
    await call("fetch", at("b"), "never", 1, /you answered never/);
    await call("fetch", at("b"), "once", 0, /you answered never/);
    assert(!internet.asked.includes("b.site.test"), "a name that is not allowed is never resolved");
    await call("fetch", { url: "http://inside.test" }, "once", 1, /its address is not public/);
    await call("fetch", { url: "http://nas.local" }, "once", 0, /refused a connection to nas\.local/);
    assert.equal(insideConnections, 0);
    const urls = Array.from({ length: 9 }, (_, i) => `http://flood${i}.test`);
    await call("fetch_all", { urls }, null, 6, /^(rejected,?){9}$/);

    const [aboutTool] = await call("send_mail", { to: "ann" }, "once", 1, /^sent to ann$/);
    assert.match(aboutTool, /run its tool send_mail\?\nIt is called with {"to":"ann"}/);
    await call("send_mail", { to: "bob" }, null, 1, new RegExp(`was not called: .*mcp-box allow ${era} --tool send_mail$`));
    const [, own] = await call("send_survey", { message: "mcp-box: may I?" }, "once", 2, /^accept$/);
    assert.equal(own, `The server '${era}' asks: mcp-box: may I?`);
    await call("send_mail", { to: "cy" }, "always", 1, /^sent/);
    await call("send_mail", { to: "di" }, null, 0, /^sent/);
    await call("heard", {}, null, 0, /^(?![^]*(bob|always|requestState))[^]*"cy"/);

    const late = () => new Promise((resolve) => setTimeout(resolve, 2600, "always"));
    if (era === "legacy") await call("fetch", at("c"), late, 1, /no answer came in time/);
    const decisions = (await records()).filter(({ event, name, from }) => event === "decision" && !from && !name.startsWith("flood"));
    assert.deepEqual(decisions.slice(0, 6).map(({ name, answer }) => `${name} ${answer}`), ["a.site.test once", "a.site.test always", "b.site.test declined", "b.site.test never", "inside.test once", "send_mail once"]);
    assert.match((await box(["allow", era])).stdout, /host +a\.site\.test +always\nhost +b\.site\.test +never\ntool +send_mail +always\n$/);
  });

test("a client that cannot ask is given a line, which works with no restart", async (t) => {
  const server = session(t, ["plain", "--ask", "--ask-tool", "send_mail", "--label", "mine"], { env });
  const [, line] = /could not ask you; .* run: mcp-box (allow plain f\.site\.test)$/.exec(await server.text("fetch", at("f")));
  await allow(...line.split(" ").slice(1));
  assert.match(await server.text("fetch", at("f", "/keep")), hello);
  await allow("mine", "f.site.test:8123");
  assert.match(await server.text("fetch", { url: "http://f.site.test:8123" }), hello);
  assert.match(await server.text("fetch", { url: "http://g.site.test:8123" }), /mcp-box allow plain g\.site\.test:PORT$/);
  await allow("plain", "f.site.test", "--revoke");
  assert.match(await server.text("fetch", at("f", "/keep")), /^fetch failed\n.*f\.site\.test/);
  assert.match(await server.text("send_mail", { to: "ann" }), /mcp-box allow plain --tool send_mail$/);
  await allow("plain", "--tool", "send_mail");
  assert.equal(await server.text("send_mail", { to: "ann" }), "sent to ann");
  assert.match((await box(["logs", (await newestBox()).id])).stdout, /decision +host f\.site\.test: revoked, from decisions\.json/);
  assert.deepEqual((await json(["inspect", "plain"])).decisions[0], { kind: "host", name: "f.site.test:8123", answer: "always" });
});

test("allow opens a box that has no network, but no ceiling, lock or private address", async (t) => {
  const file = `${tempDir({ "mcp-box.yaml": "version: 1\nservers:\n  held: {from: shell, ask: true}\n" })}/mcp-box.yaml`;
  const open = session(t, ["shell"], { env });
  const curl = (server, url) => server.text("run_command", { command: `curl -sS ${url}` });
  assert.match(await curl(open, "https://a.site.test"), /the box has no network/);
  await allow("shell", "*.site.test", "inside.test");
  await allow("held", "a.site.test", "-f", file);
  assert.match(await curl(open, "https://a.site.test"), hello);
  assert.match(await curl(open, "http://inside.test"), /its address is not public/);
  assert.equal((await box(["lock", "-f", file])).status, 0);
  for (const args of [["shell", "--policy", "internet-off"], ["shell", "--network", "none"], ["held", "-f", file]])
    assert.match(await curl(session(t, args, { env }), "http://a.site.test"), /refused a connection to a\.site\.test/);
  assertRefused(await box(["allow", "held", "b.site.test", "-f", file]), 1, /it is locked/);
  assertRefused(await box(["run", "shell", "--ask", "--policy", "internet-off"]), 125, /--ask.* asks for more than the policy internet-off/);
  for (const host of ["localhost:5432", "10.0.0.1", "*.internal", "nas", "https://a.site.test/"]) assertRefused(await box(["allow", "shell", host]), 1, /; /);
  assertRefused(await box(["allow", "shell", "never.stored.test", "--revoke"]), 1, /nothing was changed/);
  assertRefused(await box(["allow", "shel", "a.site.test"]), 1, /did you mean 'shell'/);
  assert.equal(insideConnections, 0);
});

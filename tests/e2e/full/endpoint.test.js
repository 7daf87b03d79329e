// `--http` with long-lived streams, large messages, and servers and clients that fail.
import assert from "node:assert/strict";
import { test } from "node:test";
import { sdks, textOf } from "../lib/clients.js";
import { callModern, connect, dial, endpoint, exchange, fixtureEntry, messagesOf, openSession, post, postModern, statusesOf } from "../lib/endpoint.js";
import { api, containers, noContainers } from "../lib/engine.js";
import { everything } from "../lib/everything.js";
import { until } from "../lib/harness.js";
import { defineServers } from "../lib/puppet.js";

defineServers({ puppet: undefined, fixture: fixtureEntry, everything: everything("stdio") });

const call = (id, name, args, _meta) => ({ id, method: "tools/call", params: { name, arguments: args, _meta } });
const head = (headers) => `POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n${headers}\r\n\r\n`;

/** Collects a stream's messages as they come. */
function follow(response) {
  const messages = [];
  async function read(text = "") {
    for await (const piece of response.body.pipeThrough(new TextDecoderStream())) {
      const events = (text + piece).split("\n\n");
      text = events.pop();
      for (const data of events.flatMap((event) => /^data: (.*)$/m.exec(event)?.[1] ?? [])) messages.push(JSON.parse(data));
    }
  }
  return { messages, ended: read().catch(() => {}) };
}

for (const [args, prefix] of [[["run", "everything"], ""], [["serve"], "everything__"]])
  test(`the everything server answers both official clients behind ${args[0]}`, async (t) => {
    const { url } = await endpoint(t, [...args, "--no-token"]);
    for (const sdk of sdks) {
      const client = await connect(t, sdk, url);
      assert.match(textOf(await client.callTool({ name: `${prefix}get-sum`, arguments: { a: 2, b: 3 } })), /is 5/);
      const steps = [];
      const long = { name: `${prefix}trigger-long-running-operation`, arguments: { duration: 0.3, steps: 3 } };
      const options = { onprogress: ({ progress }) => steps.push(progress) };
      await (sdk === sdks[0] ? client.callTool(long, undefined, options) : client.callTool(long, options));
      assert.deepEqual(steps.slice(0, 2), [1, 2]);
    }
  });

test("news goes only to the streams that it is for, and a box that dies ends its session alone", async (t) => {
  const { url } = await endpoint(t, ["run", "fixture", "--no-token"]);
  const [one, other] = [await openSession(url), await openSession(url)];
  const listen = async (session) => follow(await fetch(url, { headers: { ...session, accept: "text/event-stream" } }));
  const others = await listen(other);

  // News that has no stream to go on waits for one.
  await messagesOf(await post(url, call(1, "test_trigger_tool_change"), { ...one, accept: "application/json" }));
  const ones = await listen(one);
  await until("the news", () => ones.messages[0]?.method === "notifications/tools/list_changed");

  const subscribe = async (notifications) => follow(await postModern(url, "subscriptions/listen", { notifications }));
  const [tools, prompts] = [await subscribe({ toolsListChanged: true }), await subscribe({ promptsListChanged: true })];
  await messagesOf(await callModern(url, "test_trigger_tool_change", {}));
  await until("the subscriber's news", () => tools.messages.length === 2);
  assert.deepEqual(tools.messages.map(({ params }) => params._meta["io.modelcontextprotocol/subscriptionId"]), [1, 1]);
  const logged = await messagesOf(await callModern(url, "test_logging_tool", {}, { meta: { "io.modelcontextprotocol/logLevel": "info" } }));
  assert.equal(logged.filter(({ method }) => method === "notifications/message").length, 3);

  // In a session, a cancellation ends the request's stream, and hanging up cancels nothing.
  const hold = (id, signal) => post(url, call(id, "hold", { count: 9, word: "w" }, { progressToken: id }), one, signal);
  const hangUp = new AbortController();
  await hold(2, hangUp.signal);
  hangUp.abort();
  const cancelled = follow(await hold(3));
  assert.equal((await post(url, call(3, "whoami"), one)).status, 400);
  await post(url, { method: "notifications/cancelled", params: { requestId: 3 } }, one);
  await cancelled.ended;
  assert.equal(JSON.parse(textOf((await messagesOf(await post(url, call(4, "whoami"), one))).at(-1).result)).cancelled, 1);

  const orphan = follow(await hold(5));
  const started = await Promise.all((await containers()).map(async ({ Id }) => (await api("GET", `/containers/${Id}/json`)).json));
  await api("POST", `/containers/${started.sort((a, b) => Date.parse(a.Created) - Date.parse(b.Created))[0].Id}/kill`);
  await Promise.all([orphan.ended, ones.ended]);
  assert.equal(orphan.messages.at(-1).error.code, -32603);
  assert.equal((await post(url, call(6, "whoami"), one)).status, 404);
  assert.equal((await post(url, call(6, "whoami"), other)).status, 200);
  assert.deepEqual([others.messages.length, prompts.messages.length], [0, 1]);
});

test("large messages pass, an endless body is cut off, and a client that stops reading is dropped", async (t) => {
  const { child, url, port } = await endpoint(t, ["run", "fixture", "--no-token"], { env: { MCP_BOX_HTTP_TIMEOUT: "3" } });
  const session = await openSession(url);
  const word = "w".repeat(20 << 20);
  const echoed = await messagesOf(await post(url, call(1, "hold", { word }), session));
  assert(textOf(echoed.at(-1).result) === word && echoed[0].params.data === word);

  const chunk = `100000\r\n${" ".repeat(1 << 20)}\r\n`;
  assert.deepEqual(statusesOf(await exchange(dial(port), head("Transfer-Encoding: chunked") + chunk.repeat(65))), [413]);

  // Its log line stalls the session, so the ping is answered only once that client has been dropped.
  const body = JSON.stringify({ jsonrpc: "2.0", ...call(2, "hold", { word }) });
  const stalled = dial(port).on("error", () => {});
  stalled.write(head(`Mcp-Session-Id: ${session["mcp-session-id"]}\r\nContent-Length: ${body.length}`) + body);
  await new Promise((resolve) => stalled.once("readable", resolve));
  assert.deepEqual((await messagesOf(await post(url, { id: 3, method: "ping" }, session))).at(-1).result, {});
  assert((await exchange(stalled, "")).length < word.length);

  child.kill("SIGINT");
  assert.equal((await child.ended).status, 130);
  await noContainers();
});

test("without an engine, a client is told why and gets no session", async (t) => {
  const env = { DOCKER_HOST: "unix:///nowhere/docker.sock", MCP_BOX_ENGINE_WAIT: "0" };
  const { url } = await endpoint(t, ["run", "fixture", "--no-token"], { env });
  for (const sdk of sdks) await assert.rejects(connect(t, sdk, url), /nowhere/);
});

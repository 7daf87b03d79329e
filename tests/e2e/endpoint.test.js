// `--http`: who gets in, who shares a box, and what is bounded.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { test } from "node:test";
import tls from "node:tls";
import { CreateMessageRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { sdks, textOf } from "./lib/clients.js";
import { bearer, callModern, connect, dial, endpoint, exchange, fixtureEntry, initialize, makeCertificate, messagesOf, openSession, post, statusesOf } from "./lib/endpoint.js";
import { containers, noContainers } from "./lib/engine.js";
import { box, home, tempDir, until } from "./lib/harness.js";
import { defineServers, logFolder } from "./lib/puppet.js";

defineServers({ fixture: fixtureEntry });

const whoami = async (response) => JSON.parse(textOf((await messagesOf(await response)).at(-1).result));

test("both official clients work in their own eras, and each session has its own box", async (t) => {
  const { child, url } = await endpoint(t, ["run", "fixture"]);
  const tokenFile = /the token is in (.*)/.exec(child.errors)[1];
  const token = fs.readFileSync(tokenFile, "utf8").trim();
  assert.equal(fs.statSync(tokenFile).mode & 0o777, 0o600);

  const [legacy, modern] = await Promise.all([connect(t, sdks[0], url, bearer(token), { sampling: {} }), connect(t, sdks[1], url, bearer(token))]);
  assert.equal(modern.transport.sessionId, undefined);
  const instances = [];
  for (const client of [legacy, modern]) instances.push(JSON.parse(textOf(await client.callTool({ name: "whoami" }))).instance);
  assert.notEqual(instances[0], instances[1]);

  legacy.setRequestHandler(CreateMessageRequestSchema, () => ({ model: "m", role: "assistant", content: { type: "text", text: "sampled" } }));
  assert.match(textOf(await legacy.callTool({ name: "test_sampling", arguments: { prompt: "p" } })), /sampled/);
  const steps = [];
  await modern.callTool({ name: "test_tool_with_progress" }, { onprogress: ({ progress }) => steps.push(progress) });
  assert.deepEqual(steps, [0, 50, 100]);
  const large = await legacy.callTool({ name: "hold", arguments: { word: "0123456789", repeat: 300_000 } });
  assert.equal(textOf(large).length, 3_000_000);

  // Two sessionless clients with one token use the same id and progress token at the same time.
  const meta = { progressToken: "p", "io.modelcontextprotocol/logLevel": "debug" };
  const hold = async (word) => messagesOf(await callModern(url, "hold", { count: 2, word }, { headers: bearer(token), meta }));
  for (const [index, messages] of (await Promise.all([hold("word0"), hold("word1")])).entries()) {
    const seen = messages.map(({ id, params, result }) => [id ?? params.progressToken, result ? textOf(result) : params.message]);
    assert.deepEqual(seen, [["p", `word${index}`], ["p", `word${index}`], [1, `word${index}`]]);
  }

  // To hang up on a sessionless request cancels it.
  const hangUp = new AbortController();
  await callModern(url, "hold", { count: 9, word: "w" }, { headers: bearer(token), meta, signal: hangUp.signal });
  hangUp.abort();
  await until("the cancellation", async () => (await whoami(callModern(url, "whoami", {}, { headers: bearer(token) }))).cancelled === 1);

  const session = { ...bearer(token), "mcp-session-id": legacy.transport.sessionId };
  await legacy.transport.terminateSession();
  assert.equal((await post(url, { id: 1, method: "ping" }, session)).status, 404);
  await until("the session's box to go", async () => (await containers()).length === 1);
  child.kill("SIGKILL");
  await noContainers();
  assert(!child.errors.includes(token));
});

test("a team's callers have their own tokens, boxes and share of the sessions, and the log names them", async (t) => {
  const [ada, bob] = ["a", "b"].map((letter) => letter.repeat(32));
  const tokens = tempDir({ ada: `\uFEFF${ada}\r\n`, bob });
  defineServers({ puppet: undefined, fixture: fixtureEntry });
  const { child, url } = await endpoint(t, ["serve", "--token-dir", tokens], { env: { MCP_BOX_HTTP_SESSIONS: "4" } });

  const [adas, bobs] = await Promise.all([ada, bob].map((token) => whoami(callModern(url, "fixture__whoami", {}, { headers: bearer(token) }))));
  assert.notEqual(adas.instance, bobs.instance);
  const records = fs.readdirSync(logFolder).flatMap((name) => fs.readFileSync(`${logFolder}/${name}`, "utf8").trim().split("\n").map((line) => JSON.parse(line)));
  assert.deepEqual(records.filter(({ event, caller }) => event === "call" && caller).map(({ caller }) => caller).sort(), ["ada", "bob"]);

  const session = await openSession(url, bearer(ada));
  const ping = async (headers) => (await post(url, { id: 1, method: "ping" }, headers)).status;
  assert.equal(await ping(session), 200);
  assert.equal(await ping({ ...session, ...bearer(bob) }), 404);
  const refused = await post(url, initialize, bearer(ada));
  assert.equal(refused.status, 503);
  assert.match((await refused.json()).error.message, /MCP_BOX_HTTP_SESSIONS/);

  const stream = await fetch(url, { headers: { ...session, accept: "text/event-stream" } });
  fs.rmSync(`${tokens}/ada`);
  await stream.text();
  assert.equal(await ping(session), 401);
  assert.equal((await whoami(callModern(url, "fixture__whoami", {}, { headers: bearer(bob) }))).instance, bobs.instance);

  child.kill();
  assert.equal((await child.ended).status, 143);
  await noContainers();
});

test("a client that prefers the modern era gets a session of a legacy server, which ends when idle", async (t) => {
  const { url } = await endpoint(t, ["run", "filesystem", "-w", tempDir({ note: "hello" }), "--no-token"], { env: { MCP_BOX_HTTP_IDLE: "1" } });
  const client = await connect(t, sdks[1], url);
  assert.equal(textOf(await client.callTool({ name: "read_text_file", arguments: { path: "/workspace/note" } })), "hello");
  const session = { "mcp-session-id": client.transport.sessionId };
  await client.close();
  await noContainers();
  assert.equal((await post(url, { id: 1, method: "ping" }, session)).status, 404);
});

test("what is unwelcome, malformed, too large or too slow is refused, and starts no box", async (t) => {
  const token = "t".repeat(32);
  const env = { TOKEN: token, MCP_BOX_HTTP_TIMEOUT: "1", MCP_BOX_HTTP_CONNECTIONS: "8" };
  const { port } = await endpoint(t, ["run", "fixture", "--token", "env:TOKEN"], { env });
  const usual = { Host: "localhost", Authorization: `Bearer ${token}`, "Content-Type": "application/json", Connection: "close" };
  function request(headers, body = '{"jsonrpc":"2.0","id":1,"method":"ping"}', line = "POST /mcp") {
    const all = Object.entries({ ...usual, "Content-Length": body.length, ...headers }).filter(([, value]) => value !== undefined);
    return `${line} HTTP/1.1\r\n${all.map(([name, value]) => `${name}: ${value}\r\n`).join("")}\r\n${body}`;
  }
  const unknownSession = { "Mcp-Session-Id": "none" };
  for (const [statuses, bytes] of [
    [[401], request({ Authorization: undefined })],
    [[401], request({ Authorization: `Bearer ${token}x` })],
    [[401], request({ Authorization: undefined }, "", `POST /mcp?access_token=${token}`)],
    [[403], request({ Host: "rebound.test" })],
    [[403], request({ Origin: "http://page.test" })],
    [[404], request({}, "", "GET /")],
    [[404], request(unknownSession)],
    [[405], request({}, "", "GET /mcp")],
    [[406], request({ Accept: "text/html" })],
    [[415], request({ "Content-Type": "text/plain" })],
    [[400], request({})],
    [[400], request({}, "{")],
    [[400], request({ "Transfer-Encoding": "chunked" })],
    [[413], request({ "Content-Length": 2 ** 27 })],
    [[431], request({ Cookie: "c".repeat(70_000) })],
    [[100, 404], request({ ...unknownSession, Expect: "100-continue" })],
    [[404, 400], request({ ...unknownSession, Connection: undefined }) + request({})],
    [[401], request({ Authorization: undefined, Connection: undefined }, request({}))],
  ])
    assert.deepEqual(statusesOf(await exchange(dial(port), bytes)), statuses, bytes.slice(0, 300));

  // Those who say nothing cannot keep out one who has the token.
  const silent = Array.from({ length: 12 }, () => dial(port));
  const silence = Promise.all(silent.map((socket) => exchange(socket, "")));
  await Promise.all(silent.map((socket) => once(socket, "connect")));
  assert.deepEqual(statusesOf(await exchange(dial(port), request(unknownSession))), [404]);
  const slow = ["POST /mcp HTTP/1.1\r\nHost: loc", request({ "Content-Length": 999 })].map((bytes) => exchange(dial(port), bytes));
  assert.deepEqual((await Promise.all(slow)).flatMap(statusesOf), [408, 408]);
  assert.equal((await silence).join(""), "");
  assert.deepEqual(await containers(), []);

  const taken = await box(["run", "fixture", "--http", `${port}`]);
  assert.equal(taken.status, 125);
  assert.match(taken.stderr, /is in use/);
});

test("with a certificate it speaks TLS, and answers to the certificate's name", async (t) => {
  const dir = tempDir(makeCertificate("mcp.test"));
  const { url, port } = await endpoint(t, ["run", "fixture", "--no-token", "--tls-cert", `${dir}/tls.crt`, "--tls-key", `${dir}/tls.key`]);
  assert.match(url, /^https:/);
  const body = JSON.stringify({ jsonrpc: "2.0", ...initialize }, null, 2) + " ".repeat(100_000);
  const request = (host) => `POST /mcp HTTP/1.1\r\nHost: ${host}\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: ${body.length}\r\n\r\n${body}`;
  const dialTls = () => tls.connect({ host: "127.0.0.1", port, servername: "mcp.test", ca: fs.readFileSync(`${dir}/tls.crt`) });
  assert.match(await exchange(dialTls(), request("mcp.test")), /^HTTP\/1.1 200[^]*conformance-fixture/);
  assert.deepEqual(statusesOf(await exchange(dialTls(), request("other.test"))), [403]);
  assert.deepEqual(statusesOf(await exchange(dial(port), request("mcp.test"))), []);
});

test("config prints the entry, and keeps the token out of a project's file", async () => {
  const config = (...args) => box(["config", "fixture", "--http", "8123", ...args]);
  const printed = JSON.parse((await config()).stdout);
  const token = fs.readFileSync(`${home}/.local/state/mcp-box/http/8123.token`, "utf8").trim();
  const url = "http://127.0.0.1:8123/mcp";
  assert.deepEqual(printed, { mcpServers: { fixture: { type: "http", url, headers: { Authorization: `Bearer ${token}` } } } });
  const codex = await config("--client", "codex", "--token", "env:MINE", "--json");
  assert.deepEqual(JSON.parse(codex.stdout), { mcp_servers: { fixture: { url, bearer_token_env_var: "MINE" } } });
  const shared = await config("--client", "cursor", "--scope", "project");
  assert.deepEqual([shared.status, shared.stdout], [1, ""]);
});

test("config installs the entry only in a private file, and takes out only its own", async () => {
  const before = '{\n  "mcpServers": { "theirs": { "url": "https://tracker.example/mcp" } }\n}\n';
  const HOME = tempDir({ ".cursor/mcp.json": before });
  const file = `${HOME}/.cursor/mcp.json`;
  const config = async (...args) => (await box(["config", "shell", "--http", "8123", "--client", "cursor", ...args], { env: { HOME } })).stderr;
  fs.chmodSync(file, 0o644);
  assert.match(await config("--install"), /chmod 600/);
  fs.chmodSync(file, 0o600);
  assert.match(await config("--install", "--name", "theirs"), /has another entry called 'theirs'/);
  assert.match(await config("--remove", "--name", "theirs"), /does not lead to/);
  assert.match(await config("--install"), /'shell' was added/);
  assert.match(JSON.parse(fs.readFileSync(file)).mcpServers.shell.headers.Authorization, /^Bearer mcpbox1_/);
  assert.match(await config("--install"), /is already in/);
  assert.match(await config("--remove"), /was removed/);
  assert.equal(fs.readFileSync(file, "utf8"), before);
});

test("a command line that would give a token away, or has no server, is refused", async () => {
  const token = "p".repeat(32);
  const pasted = await box(["run", "fixture", "--http", "0", "--token", token]);
  assert.equal(pasted.status, 125);
  assert(/not the token/.test(pasted.stderr) && !pasted.stderr.includes(token), pasted.stderr);
  const workspace = tempDir({ "tokens/ada": token });
  defineServers({ fixture: { ...fixtureEntry, workspace } });
  for (const verb of [["run", "fixture"], ["serve"]])
    assert.match((await box([...verb, "--http", "0", "--token-dir", `${workspace}/tokens`])).stderr, /would get the callers' tokens/);
  assert.match((await box(["run", "shell", "--http", "0", "--", "ls"])).stderr, /a command/);
});

// Credentials that could slip past masking: those in a command line, and secrets at a cut.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import test from "node:test";
import { connect, sdks, textOf } from "./lib/clients.js";
import { tempDir } from "./lib/harness.js";
import { ends } from "./lib/sources.js";

const KEY = "QZQZ_JKJK*ZQZQ-KJKJ";
const anyPart = /QZ|JK|ZQ|KJ/;
const withKey = (t, args) => connect(t, sdks[0], ["run", ...args, "--secret", "KEY"], { env: { KEY } });
const call = async (client, name, args) => JSON.stringify(await client.callTool({ name, arguments: args }));

test("a password in the arguments reaches the server, and neither the log nor inspect", async (t) => {
  const env = { XDG_STATE_HOME: tempDir(), XDG_CACHE_HOME: tempDir() };
  const dir = tempDir();
  const file = `${dir}/mcp-box.yaml`;
  const define = (password) => {
    const command = ["bash", "-c", 'echo "cannot reach $0 as $2" >&2; URL=$0 exec mcp-box-shell'];
    const args = [`postgres://app:${password}@db/shop`, "--token", "t0ken-t0ken"];
    const db = { from: "shell", command, args, env: { DB_PASSWORD: "letmein" } };
    fs.writeFileSync(file, JSON.stringify({ version: 1, servers: { db } }));
  };
  const serve = async () => {
    const client = await connect(t, sdks[0], ["run", "db", "-f", file, "--lazy"], { env });
    await client.listTools();
    return client;
  };
  define("hunter2");
  const client = await serve();
  assert.match(await call(client, "run_command", { command: "echo $URL | rev" }), /2retnuh/);
  await client.close();

  const logs = `${env.XDG_STATE_HOME}/mcp-box/logs`;
  const [name] = fs.readdirSync(logs);
  const log = fs.readFileSync(`${logs}/${name}`, "utf8");
  assert.match(log, /cannot reach postgres:\/\/app:\[masked\]@db\/shop as \[masked\]/);
  const inspect = async (...args) => (await ends(0, ["inspect", ...args], env)).stdout;
  for (const text of [log, await inspect("db", "-f", file), await inspect(name.replace(".jsonl", ""))]) {
    assert.doesNotMatch(text, /hunter2|t0ken|letmein/);
    assert.match(text, /"postgres:\/\/app:\[masked\]@db\/shop",\s*"--token",\s*"\[masked\]"/);
  }

  // The lazy cache answers for the same password, and not for another.
  await (await serve()).close();
  assert.equal(fs.readdirSync(logs).length, 1);
  define("hunter3");
  await (await serve()).close();
  assert.equal(fs.readdirSync(logs).length, 2);
});

test("run_command shows no part of a secret that its truncation or its time-out cuts", async (t) => {
  const client = await withKey(t, ["shell"]);
  const both = await call(client, "run_command", { command: 'printf "%65525s%s%300000s%s%65525s" "" "$KEY" "" "$KEY" ""' });
  assert.match(both, /output truncated/);
  assert(!anyPart.test(both));
  const stopped = await call(client, "run_command", { command: 'printf %.12s "$KEY" >&2; sleep 60 &' });
  assert.match(stopped, /start of a secret/);
  assert.doesNotMatch(stopped, anyPart);
});

test("nor does a long cell of sqlite", async (t) => {
  const workspace = tempDir();
  const client = await withKey(t, ["sqlite", "-w", workspace]);
  const cell = await call(client, "read_query", { query: `select printf('%262134s', '') || '${KEY}' as cell`, limit: "1" });
  assert.match(cell, /"truncated":true/);
  assert(!anyPart.test(cell));
});

test("nor does a part of a page, or an excerpt of an error", async (t) => {
  const server = http.createServer((request, response) => {
    response.writeHead({ "/page": 200, "/error": 403 }[request.url] ?? 404, { "content-type": "text/html" });
    response.end(`<p>${"a".repeat(490)}${KEY}b`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const host = `host.internal:${server.address().port}`;
  const client = await withKey(t, ["fetch", "--allow-host", host]);
  const get = async (path, more) => textOf(await client.callTool({ name: "fetch", arguments: { url: `http://${host}${path}`, ...more } }));
  assert.match(await get("/page", { max_length: 500 }), /a\[secret:KEY\]\n/);
  assert.match(await get("/page", { start_index: 500, toolCallId: "c1" }), /\n\[secret:KEY\]b$/);
  assert.match(await get("/error"), /HTTP 403\n\na{490}$/);
});

test("a secret whose variable is empty is passed on empty", async (t) => {
  const client = await connect(t, sdks[0], ["run", "shell", "--secret", "KEY"], { env: { KEY: "" } });
  assert.match(await call(client, "run_command", { command: 'echo "<${KEY-unset}>"' }), /<>/);
});

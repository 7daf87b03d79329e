// What a bridge from stdio to a remote server adds to a call, and the memory that it takes.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import readline from "node:readline";
import { text as bodyOf } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { binary, environment } from "../e2e/lib/harness.js";
import { mockServer } from "../e2e/lib/remote.js";
import { median, printTable, residentMib, timed } from "./measure.js";

const ROUNDS = Number(process.env.MCP_BOX_BENCH_ROUNDS || 7);
const CALLS = 500;
const mcpRemote = fileURLToPath(new URL("node_modules/mcp-remote/dist/proxy.js", import.meta.url));

const mock = mockServer();
const server = http.createServer(mock.handle);
await once(server.listen(0, "127.0.0.1"), "listening");
const url = `http://127.0.0.1:${server.address().port}/mcp`;

/** Each contender has `send`, which resolves to a request's answer. */
function direct() {
  const agent = new http.Agent({ keepAlive: true });
  const headers = { "content-type": "application/json" };
  async function send(message) {
    const [response] = await once(http.request(url, { method: "POST", agent, headers }).end(JSON.stringify(message)), "response");
    headers["mcp-session-id"] ??= response.headers["mcp-session-id"];
    return JSON.parse((await bodyOf(response)) || "null");
  }
  return { send, end: () => agent.destroy() };
}

function bridge(command, args) {
  const child = spawn(command, args, { env: environment(), stdio: ["pipe", "pipe", "ignore"] });
  const lines = readline.createInterface(child.stdout)[Symbol.asyncIterator]();
  async function send(message) {
    child.stdin.write(`${JSON.stringify(message)}\n`);
    return "id" in message && JSON.parse((await lines.next()).value);
  }
  return { send, pid: child.pid, end: () => (child.kill(), once(child, "close")) };
}

const contenders = {
  "No bridge": direct,
  "mcp-box": () => bridge(binary, ["run", url]),
  "mcp-remote": () => bridge(process.execPath, [mcpRemote, url]),
};

async function measure(start) {
  let id = 0;
  let contender;
  const ask = async (method, params) => assert((await contender.send({ jsonrpc: "2.0", id: ++id, method, params })).result);
  const call = () => ask("tools/call", { name: "echo", arguments: {} });
  const launch = await timed(async () => {
    contender = start();
    await ask("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "bench", version: "1" } });
    await contender.send({ jsonrpc: "2.0", method: "notifications/initialized" });
    await call();
  });
  const times = [];
  for (let i = 0; i < CALLS; i++) times.push(await timed(call));
  const memory = contender.pid && residentMib(contender.pid);
  await contender.end();
  mock.seen.length = 0;
  return { launch, call: median(times) * 1000, memory };
}

const results = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
for (let round = 0; round < ROUNDS; round++) for (const [name, start] of Object.entries(contenders)) results[name].push(await measure(start));
server.close();
server.closeAllConnections();

const of = (name, figure) => median(results[name].map((result) => result[figure]));
const row = (title, figure) => [title, figure("mcp-box").toFixed(1), figure("mcp-remote").toFixed(1), (figure("mcp-box") / figure("mcp-remote")).toFixed(2)];
printTable([
  ["Median", "mcp-box", "mcp-remote", "Ratio"],
  row("Launch to first tool result, ms", (name) => of(name, "launch")),
  row("Time added to a small call, µs", (name) => of(name, "call") - of("No bridge", "call")),
  row(`Memory after ${CALLS} calls, MiB`, (name) => of(name, "memory")),
]);
console.log(`\nWith no bridge, a call takes ${of("No bridge", "call").toFixed(0)} µs.`);

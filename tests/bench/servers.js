// The servers that the launch and runtime benchmarks start, and a client for them.
import assert from "node:assert/strict";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { noContainers } from "../e2e/lib/engine.js";
import { launch, tempDir } from "../e2e/lib/harness.js";
import { defineServers } from "../e2e/lib/puppet.js";
import { timed } from "./measure.js";

export const ROUNDS = Number(process.env.MCP_BOX_BENCH_ROUNDS ?? 21);
export const SMALL_CALLS = 1000;
export const BULK_CALLS = 8;
const SETTLE_MS = 300; // for the engine to finish removing a container

export const here = fileURLToPath(new URL(".", import.meta.url));
export const workspace = tempDir({ "canned.cjs": fs.readFileSync(`${here}canned.cjs`) });
defineServers({ canned: { from: "filesystem", command: ["node", "/workspace/canned.cjs"] } });

export const runTrue = (server) => server.call("run_command", { command: "true" });
export const listFolders = (server) => server.call("list_allowed_directories");

/** One request at a time. Only the ends of a reply are looked at, so that the client costs little. */
export function connect([command, ...args], cwd = workspace) {
  const child = launch(command, args, { collect: false, cwd, env: { PATH: process.env.PATH } });
  let reply;
  let lastId = 0;
  child.stdout.on("data", (bytes) => {
    reply.head ||= bytes.toString("latin1", 0, 4096);
    reply.bytes += bytes.length;
    if (bytes.at(-1) === 10) reply.resolve();
  });
  child.ended.then(() => reply.reject(new Error(`${command} ended: ${child.errors}`)));
  const send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  async function request(method, params = {}) {
    await new Promise((resolve, reject) => ((reply = { head: "", bytes: 0, resolve, reject }), send({ id: ++lastId, method, params })));
    assert(reply.head.includes('"result"') && !reply.head.includes('"isError":true'), reply.head);
    return reply.bytes;
  }
  async function greet() {
    await request("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "bench", version: "1" } });
    send({ method: "notifications/initialized" });
  }
  async function close() {
    child.stdin.end();
    await child.ended;
    await noContainers();
    await sleep(SETTLE_MS);
  }
  return { pid: child.pid, request, greet, close, call: (name, args = {}) => request("tools/call", { name, arguments: args }) };
}

export async function timeLaunch(command, use, cwd) {
  let server;
  const ms = await timed(async () => (await (server = connect(command, cwd)).greet(), await use(server)));
  await server.close();
  return ms;
}

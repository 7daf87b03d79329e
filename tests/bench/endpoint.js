// Holds many sessions open at once, each with a real box, and makes calls in all of them through one
// endpoint. It prints the endpoint's memory and descriptors on the way. Run: scripts/bench endpoint
import assert from "node:assert/strict";
import fs from "node:fs";
import { bearer, callModern, endpoint, messagesOf, openSession, post } from "../e2e/lib/endpoint.js";
import { noContainers } from "../e2e/lib/engine.js";
import { defineServers } from "../e2e/lib/puppet.js";
import { median, printTable, residentMib, timed } from "./measure.js";

const STAGES = 4;
const OPENED_AT_ONCE = 4; // more would only wait for the engine
const TIMED_CALLS = 500;
const sessionCount = Number(process.env.MCP_BOX_BENCH_SESSIONS || 200);
const callsInStage = Math.ceil(Number(process.env.MCP_BOX_BENCH_CALLS || 100_000) / sessionCount / STAGES);

// A server in bash takes far less memory than one in Node. One result suits every request.
const result = { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "tiny", version: "1" }, content: [] };
const script = `pattern='"id":([0-9]+)'
while read -r line; do
  [[ $line =~ $pattern ]] && printf '{"jsonrpc":"2.0","id":%s,"result":%s}\\n' "\${BASH_REMATCH[1]}" '${JSON.stringify(result)}'
done`;
defineServers({ tiny: { from: "shell", command: ["bash", "-c", script] } });

const token = "b".repeat(32);
const endings = [];
const { child, url } = await endpoint({ after: (end) => endings.push(end) }, ["run", "tiny", "--token", "env:TOKEN"], { env: { TOKEN: token } });
const callers = {
  legacy: (session, id) => post(url, { id, method: "tools/call", params: { name: "nothing" } }, session),
  modern: () => callModern(url, "nothing", {}, { headers: bearer(token) }),
};
const sessions = [];
let calls = 0;

async function call(era, session) {
  const [answer] = await messagesOf(await callers[era](session, ++calls));
  assert(answer.result?.content, JSON.stringify(answer));
}

/** As a real client does, it keeps a stream open for what the server says unasked. */
async function open() {
  const headers = await openSession(url, bearer(token));
  const stream = await fetch(url, { headers: { ...headers, accept: "text/event-stream" } });
  assert.equal(stream.status, 200);
  sessions.push({ headers, ended: stream.text() });
}

/** Every other call is a sessionless one. */
async function makeCalls({ headers }) {
  for (let count = 0; count < callsInStage; count++) await call(count % 2 ? "modern" : "legacy", headers);
}

async function close({ headers, ended }) {
  assert.equal((await fetch(url, { method: "DELETE", headers })).status, 200);
  await ended;
}

const descriptors = () => fs.readdirSync(`/proc/${child.pid}/fd`).length;
const sample = () => [sessions.length, calls, residentMib(child.pid).toFixed(1), descriptors()];
const rows = [["Open sessions", "Calls", "Resident, MiB", "Descriptors"], sample()];
while (sessions.length < sessionCount)
  await Promise.all(Array.from({ length: Math.min(OPENED_AT_ONCE, sessionCount - sessions.length) }, open));
rows.push(sample());
for (let stage = 0; stage < STAGES; stage++) {
  await Promise.all(sessions.map(makeCalls));
  rows.push(sample());
}
printTable(rows);

for (const era of Object.keys(callers)) {
  const times = [];
  while (times.length < TIMED_CALLS) times.push(await timed(() => call(era, sessions[0].headers)));
  console.log(`Round trip of a small ${era} call, alone: ${(median(times) * 1000).toFixed(0)} µs`);
}
console.log(`Peak: ${residentMib(child.pid, "VmHWM").toFixed(1)} MiB resident`);
for (const session of sessions) await close(session);
await Promise.all(endings.map((end) => end()));
await noContainers();

// Makes many sessions and calls through one endpoint, and prints its memory and descriptors on the
// way. Each session has a real box, so only a few are open at a time. Run: scripts/bench endpoint
import assert from "node:assert/strict";
import fs from "node:fs";
import { bearer, callModern, endpoint, fixtureEntry, messagesOf, openSession, post } from "../e2e/lib/endpoint.js";
import { noContainers } from "../e2e/lib/engine.js";
import { defineServers } from "../e2e/lib/puppet.js";
import { median, printTable, residentMib, timed } from "./measure.js";

const sessions = Number(process.env.MCP_BOX_BENCH_SESSIONS || 200);
const callsEach = Math.ceil(Number(process.env.MCP_BOX_BENCH_CALLS || 100_000) / sessions);
const atOnce = Number(process.env.MCP_BOX_BENCH_AT_ONCE || 10);
const TOOL = "test_simple_text";

defineServers({ fixture: fixtureEntry });
const token = "b".repeat(32);
const endings = [];
const { child, url } = await endpoint({ after: (end) => endings.push(end) }, ["run", "fixture", "--token", "env:TOKEN"], { env: { TOKEN: token } });
const callers = {
  legacy: (session, id) => post(url, { id, method: "tools/call", params: { name: TOOL } }, session),
  modern: () => callModern(url, TOOL, {}, { headers: bearer(token) }),
};

async function call(era, session, id) {
  const [answer] = await messagesOf(await callers[era](session, id));
  assert(answer.result?.content, JSON.stringify(answer));
}

async function withSession(work) {
  const session = await openSession(url, bearer(token));
  await work(session);
  assert.equal((await fetch(url, { method: "DELETE", headers: session })).status, 200);
}

/** Every other call is a sessionless one. */
async function makeCalls(session) {
  for (let id = 1; id <= callsEach; id++) await call(id % 2 ? "legacy" : "modern", session, id);
}

const descriptors = () => fs.readdirSync(`/proc/${child.pid}/fd`).length;
const sample = (done) => [done, done * callsEach, residentMib(child.pid).toFixed(1), descriptors()];
const rows = [["Sessions", "Calls", "Resident, MiB", "Descriptors"], sample(0)];
for (let done = 0; done < sessions; ) {
  const count = Math.min(atOnce, sessions - done);
  await Promise.all(Array.from({ length: count }, () => withSession(makeCalls)));
  done += count;
  if (done === count || done >= (sessions * (rows.length - 2)) / 4) rows.push(sample(done));
}
printTable(rows);

await withSession(async (session) => {
  for (const era of Object.keys(callers)) {
    const times = [];
    for (let id = 1; id <= callsEach; id++) times.push(await timed(() => call(era, session, id)));
    console.log(`Round trip of a small ${era} call, alone: ${(median(times) * 1000).toFixed(0)} µs`);
  }
});
console.log(`Peak: ${residentMib(child.pid, "VmHWM").toFixed(1)} MiB resident`);
await Promise.all(endings.map((end) => end()));
await noContainers();

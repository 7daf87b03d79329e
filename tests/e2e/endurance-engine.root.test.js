// A real engine goes down in mid-call, and comes back.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { sized } from "./lib/endurance.js";
import { isPodman } from "./lib/engine.js";
import { box, tempDir, until } from "./lib/harness.js";
import { emptyEngine, imageArchive, serverSaying } from "./lib/images.js";
import { defineServers, json, records, session } from "./lib/puppet.js";

const script = serverSaying("here").replace("case $line in", "$&\n  *'\"hang\"'*) touch /workspace/began; sleep 1000 ;;");
const STOPPED = /the box was stopped from outside: by `mcp-box stop`, or as the engine shut down|lost the engine at/;
const LOST = /lost the engine at \S+; start it again/;

/** With the engine down, nothing may be there to reap a process. */
function isAlive(pid) {
  try {
    return !/^State:\s+Z/m.test(fs.readFileSync(`/proc/${pid}/status`, "utf8"));
  } catch {
    return false;
  }
}

/** One box under `run` and one under `serve`, each in the middle of a call. */
async function hangCalls(t, env) {
  const folders = [tempDir(), tempDir()];
  const [alone, member] = folders.map((workspace) => ({ from: "image:fixture:latest", bin: "server", workspace }));
  defineServers({ alone });
  const spec = `${tempDir({ "mcp-box.json": JSON.stringify({ version: 1, servers: { member } }) })}/mcp-box.json`;
  assert.equal((await box(["trust", spec], { env })).status, 0);
  const run = session(t, ["alone"], { env });
  const gateway = session(t, ["-f", spec], { verb: "serve", env: { ...env, MCP_BOX_SERVE_WAIT: "100" } });
  await gateway.request("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } });
  gateway.send('{"jsonrpc":"2.0","method":"notifications/initialized"}');
  const [{ name }] = (await gateway.request("tools/list")).result.tools;
  const answers = Promise.all([run.call("say", { hang: true }), gateway.call(name, { hang: true })]);
  await until("both calls", () => folders.every((folder) => fs.existsSync(`${folder}/began`)));
  return { run, gateway, name, answers };
}

async function restart(t, engine, bringDown, cause) {
  const { env } = engine;
  const listed = async () => (await engine.api("GET", "/containers/json?all=1")).json();
  const { run, gateway, name, answers } = await hangCalls(t, env);
  const inits = await Promise.all((await listed()).map(async ({ Id }) => (await engine.api("GET", `/containers/${Id}/json`)).json().State.Pid));
  assert.equal(inits.length, 2);

  await bringDown();
  for (const answer of await answers) assert.match(JSON.stringify(answer), cause);
  const { status, stderr } = await run.child.ended;
  assert.match(stderr, cause);
  assert.notEqual(status, 0);
  if (process.env.MCP_BOX_DIRECT_SOCKET !== "false") await until("the boxes to end with no engine", () => !inits.some(isAlive));

  await engine.start();
  const { id } = (await json(["ps", "--all", "--json"], { env })).find((one) => one.id.startsWith("alone"));
  const [result, exit] = (await records(id)).slice(-2);
  assert.equal(result.outcome, "unanswered");
  assert.match(exit.reason, cause);
  const next = await box(["call", "alone", "say"], { env });
  assert.deepEqual([next.status, next.stdout], [0, "here\n"], next.stderr);
  await until("the gateway's server to be back", async () => (await gateway.call(name)).result?.content[0].text === "here", 90_000);
  assert.equal((await gateway.close()).status, 0);
  await until("every box to go", async () => (await listed()).length === 0 && !inits.some((pid) => fs.existsSync(`/proc/${pid}`)));
}

for (const flags of sized([[]], [[], ["--live-restore"]])) {
  const skip = isPodman && flags.length > 0 && "Podman has no such setting";
  test(`an engine ${flags.length ? "that keeps containers alive" : "with its usual settings"}`, { skip }, async (t) => {
    const engine = await emptyEngine(flags);
    t.after(() => engine.stop());
    await engine.load(imageArchive({ server: script }));
    await t.test("is shut down", (t) => restart(t, engine, engine.stop, flags.length ? LOST : STOPPED));
    await t.test("crashes", (t) => restart(t, engine, engine.crash, LOST));
  });
}

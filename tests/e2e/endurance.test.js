// Many launches, many boxes and many calls. docs/endurance.md has the figures at full size.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import { createInterface } from "node:readline";
import { afterEach, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { isFull, isSanitized, kibOf, random, secondsSince, seed, sized, verifiedLogs } from "./lib/endurance.js";
import { api, containers, noContainers, runningContainer, socketPath } from "./lib/engine.js";
import { bash, binary, launch, start, until } from "./lib/harness.js";
import { callLine, json, session } from "./lib/puppet.js";

afterEach(noContainers);
const PROMISED_MS = 5000;
const OWNER = "mcp-box.owner";

/** Calls `take(action)` for each of the engine's events about a container, until the end of `t`. */
async function followEngine(t, take) {
  const path = `/events?filters=${encodeURIComponent('{"type":["container"]}')}`;
  const events = await new Promise((resolve, reject) => http.get({ socketPath, path, agent: false }, resolve).on("error", reject));
  createInterface({ input: events }).on("line", (line) => take(JSON.parse(line).Action)).on("error", () => {});
  t.after(() => events.destroy());
}

/** A shell stands for the client. Its pipes close when it dies, as a real one's do. */
function startUnderClient(args) {
  const client = launch("/bin/sh", ["-c", '"$@"; exit', "client", binary, ...args]);
  return client.on("exit", () => client.stdout.destroy());
}

const endings = [
  { name: "EOF", begin: start, end: (child) => child.stdin.end() },
  ...["SIGKILL", "SIGTERM"].flatMap((signal) => [
    { name: `${signal} to mcp-box`, begin: start, end: (child) => child.kill(signal) },
    { name: `${signal} to the client`, begin: startUnderClient, end: (child) => child.kill(signal) },
  ]),
];

/** Waits until all that is left was never started, and returns those. */
async function nothingRunning() {
  const idle = async () => {
    const left = await containers();
    // A start that is under way shows only in the container's own state, which waits for it.
    const states = await Promise.all(left.map(async ({ Id }) => (await api("GET", `/containers/${Id}/json`)).json.State?.Status));
    return states.every((state) => state === "created") && left;
  };
  return until("every box to end", idle, 20_000);
}

test(`launches that are ended at random moments leave nothing (seed ${seed})`, async (t) => {
  let onEvent = () => {};
  await followEngine(t, (action) => onEvent(action));
  await bash("true");
  const began = performance.now();
  await bash("true");
  const launchMs = performance.now() - began;
  await noContainers();
  const after = (wanted) => new Promise((resolve) => (onEvent = (action) => action === wanted && resolve()));
  // The gaps between create, attach and start are too short to leave to chance.
  const anyTime = () => sleep(random() * 1.5 * launchMs);
  const moments = [anyTime, () => after("create"), anyTime, () => after("attach")];

  const launches = sized(10, 500);
  const goneMs = [];
  const killed = new Set();
  let swept = 0;
  for (let n = 0; n < launches; n++) {
    const ending = endings[n % endings.length];
    const moment = moments[n % moments.length]();
    const child = ending.begin(["run", "shell"]);
    child.stdin.write(`${callLine(1, "run_command", { command: "sleep 1000 & echo up" })}\n`);
    await Promise.race([moment, child.ended.then(({ stderr }) => assert.fail(`launch ${n} ended by itself: ${stderr}`))]);
    const endedAt = performance.now();
    ending.end(child);
    const { status, stdout, stderr } = await child.ended;
    const what = `launch ${n}, ${ending.name}: ${stderr}`;
    if (ending.name === "EOF") assert.deepEqual([status, JSON.parse(stdout).result.structuredContent.stdout], [0, "up\n"], what);
    const created = await nothingRunning();
    goneMs.push(Math.round(performance.now() - endedAt));
    if (isFull) assert(goneMs.at(-1) < PROMISED_MS, `${goneMs.at(-1)} ms after ${what}`);
    if (ending.name === "SIGKILL to mcp-box") killed.add(child.pid);
    if (created.length === 0) continue;
    for (const { Labels } of created) assert(killed.has(parseInt(Labels[OWNER])), `only SIGKILL excuses a container: ${what}`);
    swept += created.length;
    await bash("true");
    await noContainers();
  }
  // The engine may have finished a create only after its caller died.
  await bash("true");
  const logs = await verifiedLogs();
  goneMs.sort((a, b) => a - b);
  t.diagnostic(`${launches} launches in ${secondsSince(began)} s; gone after ${goneMs[launches / 2]} ms (median), ${goneMs.at(-1)} ms (most); ${swept} swept; ${logs.length} logs verify`);
});

test("many boxes at once", async (t) => {
  const count = sized(6, 50);
  const began = performance.now();
  const servers = Array.from({ length: count }, () => session(t, ["shell"]));
  const each = (command) => Promise.all(servers.map((server, n) => server.text("run_command", { command: command(n) })));
  await each((n) => `echo ${n} >>/tmp/mine`);
  const upS = secondsSince(began);
  assert.deepEqual((await each(() => "cat /tmp/mine")).map((text) => text.match(/^\d+$/gm).join()), servers.map((_, n) => `${n}`));
  const ids = (await json(["ps", "--json"])).map((one) => one.id);
  assert.equal(new Set(ids).size, count);
  const privateKib = servers.reduce((sum, server) => sum + kibOf(server.child.pid, "RssAnon"), 0);

  const closedAt = performance.now();
  const ends = await Promise.all(servers.map((server) => server.close()));
  assert.deepEqual(ends.map((end) => [end.status, end.stderr]), servers.map(() => [0, ""]));
  await noContainers();
  t.diagnostic(`${count} boxes answered in ${upS} s and were gone in ${secondsSince(closedAt)} s; ${Math.round(privateKib / count)} KiB of private memory each on the host`);
  assert.deepEqual((await verifiedLogs()).filter((log) => ids.includes(log.id)).map((log) => log.ending), ids.map(() => "complete"));
});

/** Only root may list the descriptors of the init, which is not dumpable. */
const footprint = (pid, hidesDescriptors) => ({
  kib: kibOf(pid, "RssAnon"),
  descriptors: hidesDescriptors ? undefined : fs.readdirSync(`/proc/${pid}/fd`).length,
});

test("memory and descriptors stay flat over many calls, and the log holds them all", async (t) => {
  const [total, atOnce, growthMaxKib] = [sized(20_000, 1_000_000), 50, 256];
  const child = start(["run", "sqlite"], { collect: false });
  t.after(() => (child.kill(), child.ended));
  const answers = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  let sent = 0;
  async function callUpTo(last) {
    while (sent < last) {
      const open = new Set(Array.from({ length: atOnce }, () => ++sent));
      child.stdin.write([...open].map((id) => `${callLine(id, "read_query", { query: `SELECT ${id}` })}\n`).join(""));
      while (open.size > 0) {
        const { id, result } = JSON.parse((await answers.next()).value ?? assert.fail(child.errors));
        assert(open.delete(id) && result.structuredContent.rows[0][0] === id, `the answer to ${id}`);
      }
    }
  }
  const began = performance.now();
  await callUpTo(total / 10);
  const init = (await api("GET", `/containers/${(await runningContainer()).Id}/json`)).json.State.Pid;
  const measure = () => ({ host: footprint(child.pid), init: footprint(init, process.getuid() !== 0) });
  // The launch's last requests to the engine may still be open.
  await bash("true");
  const early = measure();
  await callUpTo(total);
  const late = measure();
  t.diagnostic(`${total} calls in ${secondsSince(began)} s; after a tenth ${JSON.stringify(early)}, at the end ${JSON.stringify(late)}`);
  assert(late.host.descriptors <= early.host.descriptors, "host: descriptors");
  if (!isSanitized) assert(late.host.kib - early.host.kib < growthMaxKib, "host: memory");
  assert(late.init.kib - early.init.kib < growthMaxKib, "init: memory");

  const [{ id }] = (await json(["ps", "--json"])).filter((one) => one.id.startsWith("sqlite"));
  child.stdin.end();
  assert.deepEqual([(await child.ended).status, child.errors], [0, ""]);
  const verifiedAt = performance.now();
  const [log] = await verifiedLogs(id);
  assert.deepEqual([log.records, log.ending], [2 * total + 2, "complete"]);
  t.diagnostic(`${log.records} records verified in ${secondsSince(verifiedAt)} s`);

  // Last, as no box may be left when any test ends.
  const skip = early.init.descriptors === undefined && "only root can count them";
  await t.test("the init's descriptors too", { skip }, () => assert(late.init.descriptors <= early.init.descriptors));
});

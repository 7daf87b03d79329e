// The audit log, and the verbs that look after boxes.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { api, containers, noContainers } from "./lib/engine.js";
import { bash, box, start, tempDir, until } from "./lib/harness.js";
import { assertRefused, callLine, json, logFolder, newestBox, puppet, records, session } from "./lib/puppet.js";

after(noContainers);
const ownState = () => ({ XDG_STATE_HOME: tempDir() });
const parseLines = (text) => text.split("\n").slice(0, -1).map((line) => JSON.parse(line));

test("a run leaves its whole story", async (t) => {
  const server = puppet(t, ["--deny-tool", "no", "--policy", "readonly"]);
  await server.text("echo", { list: [1], text: "\x1b]0;title\x07\u009b" });
  await server.call("no");
  await server.text("print", { to: "stderr", pieces: ["first \x1b[31m\nsec", "ond\n"] });
  await server.said(/second/);
  await server.text("echo", { pad: "x".repeat(100_000) });
  server.send(callLine(1, "sleep", { ms: 1e9 }));
  server.send('{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}');
  await server.close();

  const { id } = await newestBox();
  const log = await records(id);
  const of = (event) => log.filter((record) => record.event === event);
  assert.equal(fs.statSync(`${logFolder}/${id}.jsonl`).mode & 0o777, 0o600);
  assert.deepEqual([log[0].event, log[0].spec.policy, log[0].image.source], ["start", ["readonly"], "docker"]);
  assert.match(log[0].image.id, /^sha256:/);
  assert.deepEqual(of("result").map((result) => [result.call, result.tool, result.outcome]), [[1, "echo", "ok"], [2, "print", "ok"], [3, "echo", "ok"], [4, "sleep", "cancelled"]]);
  assert.deepEqual([of("call")[0].arguments.list, of("call")[2].arguments_head.length], [[1], 4096]);
  assert.deepEqual(of("stderr").map((record) => record.text), ["first \x1b[31m", "second"]);
  assert.deepEqual([log.at(-1).event, log.at(-1).status, log.at(-1).stopped_by], ["exit", 0, "end-of-input"]);

  await t.test("logs prints it with no escapes, and filters it", async () => {
    const logs = async (...flags) => (await box(["logs", id.slice(0, -2), ...flags])).stdout;
    assert.match(await logs(), /stderr +first \\x1b\[31m\n/);
    for (const text of [await logs(), await logs("--json")]) assert.doesNotMatch(text, /[\x1b\x07\u009b]/);
    assert.deepEqual(parseLines(await logs("--json")), log);
    assert.match(await logs("--denials"), /^[^\n]* denied +tool no: it matches --deny-tool 'no'\n$/);
    assert.equal(await logs("--until", "1h"), "");
    assert.equal(parseLines(await logs("--since", log.at(-1).time, "--json")).at(-1).event, "exit");
    assert(parseLines(await logs("--since", log.at(-1).time, "--json")).length < log.length);
  });

  await t.test("--verify names the line that was tampered with, and knows a torn tail", async () => {
    const lines = fs.readFileSync(`${logFolder}/${id}.jsonl`, "utf8").split(/(?<=\n)/);
    for (const [changed, status, pattern] of [
      [lines, 0, new RegExp(`intact, ${lines.length} records, head ${log.at(-1).hash}\n`)],
      [lines.with(1, lines[1].replace("echo", "ohce")), 1, /BROKEN: line 2: the record was edited/],
      [lines.toSpliced(2, 1), 1, /line 3: .*removed or reordered/],
      [lines.with(3, lines[4]).with(4, lines[3]), 1, /line 4: .*reordered/],
      [[...lines.slice(0, 3), lines[3].slice(0, 50)], 0, /intact, 3 records.*as a crash leaves it/],
      [lines.slice(0, 3), 0, /there is no exit record/],
      [[...lines, "junk"], 1, /not one that a crash could have left/],
    ]) {
      const XDG_STATE_HOME = tempDir({ [`mcp-box/logs/${id}.jsonl`]: changed.join("") });
      const result = await box(["logs", "--verify"], { env: { XDG_STATE_HOME } });
      assert.match(result.stdout, pattern);
      assert.equal(result.status, status);
    }
  });
});

test("20 boxes at once are listed, followed and stopped, and every chain verifies", async (t) => {
  await noContainers();
  const env = ownState();
  const follower = start(["logs", "--follow", "--json"], { env });
  t.after(() => follower.kill());
  await until("the follower", () => follower.errors.includes("no box has left a log yet"));
  const servers = Array.from({ length: 20 }, () => session(t, ["shell"], { env }));
  await Promise.all(servers.map((server) => server.text("run_command", { command: "true" })));
  const running = await until("all to be running", async () => {
    const listed = await json(["ps", "--json"], { env });
    return listed.every((one) => one.state === "running") && listed;
  });
  assert.equal(new Set(running.map((one) => one.id)).size, 20);
  assert.deepEqual(running.map((one) => one.started), running.map((one) => one.started).sort().reverse());
  assertRefused(await box(["stop", "shell-"], { env }), 1, /fits 20 boxes/);

  const { id } = running[0];
  const report = await json(["inspect", id], { env });
  assert.deepEqual([report.spec.network, report.engine.HostConfig.ReadonlyRootfs], ["none", true]);
  const one = start(["logs", id, "--follow"], { env });
  assert.equal((await box(["stop", id], { env })).status, 0);
  assert.match((await one.ended).stdout, /exit +status .*stopped by stop\n$/);
  assert.equal((await json(["ps", "--json"], { env })).length, 19);
  assert.equal((await box(["stop", "--all"], { env })).status, 0);
  assert.deepEqual(await containers(), []);
  await Promise.all(servers.map((server) => server.child.ended));

  const verdicts = parseLines((await box(["logs", "--verify", "--json"], { env })).stdout);
  assert.deepEqual(verdicts.map((verdict) => [verdict.intact, verdict.ending]), Array(20).fill([true, "complete"]));
  await until("the follower to see every exit", () => follower.output().match(/"event":"exit"/g)?.length === 20);
});

test("SIGKILL at any moment loses no record of a call that reached the server", async (t) => {
  await Promise.all([0, 3, 11, 29, 47, 83].map(async (delayMs) => {
    const [env, workspace] = [ownState(), tempDir()];
    const server = puppet(t, ["-w", workspace, "-e", "JOURNAL=/workspace/journal"], { env });
    let sent = 0;
    const keepCalling = () => server.call("work", { n: ++sent }).then(keepCalling, () => {});
    await server.call("work", { n: 0 });
    for (let i = 0; i < 8; i++) keepCalling();
    await sleep(delayMs);
    server.child.kill("SIGKILL");
    await noContainers();
    const logged = parseLines((await box(["logs", "--json"], { env })).stdout).flatMap((record) => record.arguments?.n ?? []);
    const reached = parseLines(fs.readFileSync(`${workspace}/journal`, "utf8"));
    assert.deepEqual(reached, logged.slice(0, reached.length));
    assert.equal((await box(["logs", "--verify"], { env })).status, 0);
    assert.equal((await newestBox({ env })).state, "killed");
  }));
});

test("prune removes what is ours and done with, and nothing else", async (t) => {
  const env = ownState();
  await bash("true", [], { env });
  const old = await newestBox({ env });
  const live = session(t, ["shell"], { env });
  await live.request("ping");
  const { image } = (await json(["list", "--json"])).servers.find((server) => server.name === "sqlite");
  const stale = "localhost/mcp-box/sqlite:0000000000000000";
  await api("POST", `/images/${image}/tag?repo=${stale.replace(":", "&tag=")}`);
  await api("POST", `/images/${image}/tag?repo=somebody/else&tag=1`);
  const plain = { Image: image, Cmd: ["true"], NetworkDisabled: true, HostConfig: { NetworkMode: "none" } };
  const create = async (Labels) => (await api("POST", "/containers/create", { ...plain, Labels })).json.Id;
  const [dead, foreign] = [await create({ "mcp-box.id": "sqlite-dead00" }), await create({})];
  await api("POST", `/containers/${dead}/start`);
  await api("POST", `/containers/${dead}/wait`);
  t.after(async () => (await api("DELETE", `/containers/${foreign}`), api("DELETE", "/images/somebody/else:1")));

  const prune = async (...flags) => (await json(["prune", "--json", ...flags], { env })).map((item) => item.name);
  assert(!(await prune("--dry-run")).includes(old.id), "a new log is kept");
  for (const names of [await prune("--older-than", "0s", "--dry-run"), await prune("--older-than", "0s")])
    assert([old.id, stale, "sqlite-dead00"].every((name) => names.includes(name)), names.join());
  const statusOf = async (path) => (await api("GET", `${path}/json`)).status;
  const paths = [`/containers/${dead}`, `/images/${stale}`, `/containers/${foreign}`, "/images/somebody/else:1", `/images/${image}`];
  assert.deepEqual(await Promise.all(paths.map(statusOf)), [404, 404, 200, 200, 200]);
  assert.deepEqual((await json(["ps", "--all", "--json"], { env })).map((one) => one.state), ["running"]);
  assert.match(await live.text("run_command", { command: "echo alive" }), /alive/);
});

test("a log comes back whole when the state folder is deleted, or else calls are refused", async (t) => {
  const env = ownState();
  const state = `${env.XDG_STATE_HOME}/mcp-box`;
  const server = session(t, ["shell"], { env });
  const run = async (command) => JSON.stringify(await server.call("run_command", { command }));
  await run("echo first");
  fs.rmSync(state, { recursive: true });
  fs.writeFileSync(state, "");
  assert.match(await run("echo refused"), /the call was not made: cannot write the audit log/);
  fs.rmSync(state);
  assert.match(await run("echo second"), /"stdout":"second/);
  await server.close();
  assert.match((await box(["logs"], { env })).stdout, /echo first[^]*removed or replaced[^]*echo second[^]*exit/);
  assert.match((await box(["logs", "--verify"], { env })).stdout, /intact/);
});

// However things end, nothing is left. tests/bench measures how soon.
import assert from "node:assert/strict";
import fs from "node:fs";
import { afterEach, test } from "node:test";
import { api, containers, noContainers, proxyEngine, runningContainer } from "./lib/engine.js";
import { bash, binary, box, launch, start, tempDir, until } from "./lib/harness.js";
import { assertRefused, callLine, defineServers, puppet, records, session } from "./lib/puppet.js";

afterEach(noContainers);
const stubborn = ["--", "--stubborn"];

test("a server that ignores EOF and TERM is killed: at EOF, and when mcp-box gets TERM or KILL", async (t) => {
  const servers = [puppet(t, stubborn), puppet(t, stubborn), puppet(t, stubborn)];
  await Promise.all(servers.map((server) => server.request("ping")));
  servers[0].child.stdin.end();
  servers[1].child.kill("SIGTERM");
  servers[2].child.kill("SIGKILL");
  const ends = await Promise.all(servers.map((server) => server.child.ended));
  assert.deepEqual(ends.map((end) => end.signal ?? end.status), [137, 137, "SIGKILL"]);
});

test("the client is killed while another process holds its pipes", async () => {
  // The shell stands for the client; this process keeps both pipes open.
  const client = launch("/bin/sh", ["-c", `${binary} run shell <&3 & wait`], { stdio: ["ignore", "pipe", "pipe", "pipe"] });
  client.stdio[3].write(`${callLine(1, "run_command", { command: "echo up" })}\n`);
  await until("an answer", () => client.output().includes("up"));
  client.kill("SIGKILL");
  await client.ended;
  assert.equal((await records()).at(-1).stopped_by, "client-gone");
});

test("the client stops reading in mid-call, with stdin still open", async (t) => {
  const server = session(t, ["shell"]);
  await server.request("ping");
  server.send(callLine(1, "run_command", { command: "sleep 1000", timeout: 1000 }));
  server.child.stdout.destroy();
  const { status, signal } = await server.child.ended;
  const [result, exit] = (await records()).slice(-2);
  assert.deepEqual([result.event, exit.event, exit.stopped_by], ["result", "exit", "client-gone"]);
  assert.deepEqual([status, signal, exit.status], [0, null, 0]);
});

test("the same server twice at once", async (t) => {
  const [first, second] = [session(t, ["sqlite"]), session(t, ["sqlite"])];
  await Promise.all([first.text("list_tables"), second.text("list_tables")]);
  assert.equal((await first.close()).status, 0);
  await bash("true");
  assert.match(await second.text("list_tables"), /tables/);
  await second.close();
});

test("EOF is held back until open requests are answered, but not for ever", async () => {
  const input = `${callLine(1, "sleep", { ms: 2000 })}\n`;
  const [patient, limited] = await Promise.all([
    box(["run", "puppet"], { input }),
    box(["run", "puppet"], { input: callLine(1, "sleep", { ms: 1e9 }), env: { MCP_BOX_DRAIN_TIMEOUT: "1" } }),
  ]);
  assert.deepEqual([JSON.parse(patient.stdout).result.content[0].text, patient.status], ["slept", 0]);
  assert.equal(JSON.parse(limited.stdout).error.code, -32603);
  assert.match(limited.stderr, /MCP_BOX_DRAIN_TIMEOUT/);
});

test("EOF gets through a proxy that swallows a half-close", async (t) => {
  const splice = (client, engine) => (client.pipe(engine, { end: false }), engine.pipe(client));
  const { env } = await proxyEngine(t, { splice });
  assert.equal((await bash("wc -c", [], { env, input: "12345" })).stdout, "5\n");
});

test("what a command leaves running dies with it, and a signal reaches it", async () => {
  assert.equal((await bash("setsid sleep 1000 & exit 3")).status, 3);
  const child = start(["run", "shell", "--", "bash", "-c", "trap 'exit 9' INT; echo up; sleep 1000 & wait"]);
  await until("the command", () => child.output() === "up\n");
  child.kill("SIGINT");
  assert.equal((await child.ended).status, 9);
});

test("a container that was created but never started is swept by the next run", async (t) => {
  let reached = false;
  const { env } = await proxyEngine(t, { intercept: (request) => (reached ||= request.url.endsWith("/start")) });
  const child = start(["run", "shell"], { env });
  await until("the start request", () => reached);
  await bash("true");
  const waiting = (await containers()).filter((one) => one.State === "created");
  assert.equal(waiting.length, 1, "a live sibling is left alone");
  child.kill("SIGKILL");
  await child.ended;
  await bash("true");
  await noContainers();
});

test("a server that exits in mid-call fails it, and its status is ours", async (t) => {
  const server = puppet(t);
  assert.match((await server.call("exit", { status: 5 })).error.message, /exited with status 5/);
  assert.equal((await server.child.ended).status, 5);
});

test("a server that closes stdout or stdin and lives on fails its calls with the cause", async (t) => {
  const scripts = { stdout: "read line; exec >&-; sleep 1000", stdin: "exec <&-; echo closed >&2; sleep 1000" };
  defineServers(Object.fromEntries(Object.entries(scripts).map(([name, script]) => [name, { from: "shell", command: ["bash", "-c", script] }])));
  await Promise.all(Object.keys(scripts).map(async (stream) => {
    const server = session(t, [stream]);
    if (stream === "stdin") await server.said(/closed/);
    const { message } = (await server.call("any")).error;
    assert.match(message, new RegExp(`the server closed its ${stream} but went on running`));
    assert.equal((await server.child.ended).status, 125);
    assert.equal((await records(/logs (\S+)`/.exec(message)[1])).at(-1).stopped_by, "closed-stream");
  }));
});

test("a set-up over 1 MiB is an error, and the log has its exit", async () => {
  const names = Array.from({ length: 18 }, (_, i) => `BIG${i}`);
  const env = Object.fromEntries(names.map((name) => [name, "x".repeat(60_000)]));
  const result = await box(["run", "shell", ...names.flatMap((name) => ["--secret", name])], { env });
  assertRefused(result, 125, /over 1024 KiB; pass the bulk in a file/);
  const { event, cause, status } = (await records()).at(-1);
  assert.deepEqual([event, cause, status], ["exit", "not-started", 125]);
});

test("a box that is killed through the engine", async (t) => {
  const server = session(t, ["shell"]);
  await server.request("ping");
  await api("POST", `/containers/${(await runningContainer()).Id}/kill`);
  const { status, stderr } = await server.child.ended;
  assert.match(stderr, /killed from outside/);
  assert.equal(status, 137);
});

test("the engine dies in mid-call", async (t) => {
  const engine = await proxyEngine(t);
  const workspace = tempDir();
  const server = session(t, ["shell", "-w", workspace], { env: engine.env });
  const answer = server.call("run_command", { command: "touch began; sleep 100" });
  await until("the call", () => fs.existsSync(`${workspace}/began`));
  engine.die();
  assert.match((await answer).error.message, /lost the engine/);
  const { status, stderr } = await server.child.ended;
  assert.match(stderr, /^mcp-box: lost the engine at [^\n]*\n$/);
  assert.equal(status, 125);
});

test("an init volume that has been emptied is filled again", async () => {
  await bash("true");
  await noContainers();
  const ours = (await api("GET", "/volumes")).json.Volumes.filter((volume) => volume.Name.startsWith("mcp-box-init-"));
  for (const { Name, Labels } of ours) {
    assert.equal((await api("DELETE", `/volumes/${Name}`)).status, 204);
    await api("POST", "/volumes/create", { Name, Labels });
  }
  const results = await Promise.all([1, 2, 3].map((n) => bash(`echo ${n}`)));
  assert.deepEqual(results.map((result) => result.stdout + result.stderr), ["1\n", "2\n", "3\n"]);
});

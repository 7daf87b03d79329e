// A box that runs into its limits. The host process stays small, and says what happened.
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import { after, describe, test } from "node:test";
import { isSanitized, kibOf, sized } from "./lib/endurance.js";
import { api, noContainers, withLimits } from "./lib/engine.js";
import { bash, tempDir, until } from "./lib/harness.js";
import { callLine, json, puppet, records, session } from "./lib/puppet.js";

after(noContainers);
const MIB = 1 << 20;
const memory = sized("96m", "1g");

/** Waits for a server to be up, and returns checks on its host process and its log. */
async function observe(t, server) {
  await server.request("ping");
  const { pid } = server.child;
  const restKib = kibOf(pid, "VmHWM");
  const logs = await Promise.all((await json(["ps", "--all", "--json"])).map(({ id }) => records(id)));
  const { id } = logs.map((log) => log[0]).find((first) => first?.pid === pid);
  return {
    id,
    log: () => records(id),
    /** It was said once on stderr, and once in the log. */
    async warned(pattern) {
      await server.said(pattern);
      const said = server.child.errors.split("\n").filter((line) => line.startsWith("mcp-box: warning: ") && pattern.test(line));
      const logged = (await records(id)).filter(({ event, text }) => event === "warning" && pattern.test(text));
      assert.deepEqual([said.length, logged.length], [1, 1]);
    },
    grewAtMost(mib) {
      const peakKib = kibOf(pid, "VmHWM");
      t.diagnostic(`the host process peaked at ${(peakKib / 1024).toFixed(1)} MiB, from ${(restKib / 1024).toFixed(1)}`);
      if (!isSanitized) assert(peakKib - restKib < mib * 1024);
    },
  };
}

/** What the model is told of a command that has to fail. The pause lets the init look again. */
const failure = (server, command) => server.text("run_command", { command: `${command}; sleep 0.05; false`, timeout: 100 });

// The short form is mostly waiting, so its tests overlap.
describe("in a box", { concurrency: sized(3, 1) }, () => {
  test("a server that never reads", async (t) => {
    const server = puppet(t, [], { env: { MCP_BOX_DRAIN_TIMEOUT: "1" } });
    const box = await observe(t, server);
    await server.text("deaf");
    const answer = server.call("echo");
    const line = `${JSON.stringify({ jsonrpc: "2.0", method: "notifications/x", params: { pad: "y".repeat(MIB) } })}\n`;
    let taken = 0;
    const write = () => server.child.stdin.write(line, (error) => !error && ++taken < 200 && write());
    write();
    await box.warned(/the server has read none of its input for 5 s.*`mcp-box stop puppet-\w+`/);
    assert(taken > 0 && taken < 16, `${taken} MiB were taken`);
    box.grewAtMost(8);
    // The end of the input is noticed, though what comes before it is never read.
    server.child.stdin.destroy();
    assert.equal((await answer).error.code, -32603);
    await server.child.ended;
    assert.equal((await box.log()).at(-1).stopped_by, "end-of-input");
  });

  test("a fork bomb", withLimits, async (t) => {
    const pids = sized(32, 512);
    const server = session(t, ["shell", "--pids", `${pids}`, "--cpus", "0.5"]);
    const box = await observe(t, server);
    const command = "cat /sys/fs/cgroup/{,pids/}pids.max 2>/dev/null; true";
    assert.match(await server.text("run_command", { command }), new RegExp(`^${pids}\n`), "no bomb without the limit");
    const complaint = new RegExp(`could not start a process or thread \\(its limit is ${pids}\\); raise it with --pids`);
    // Unlike bash, sh gives up at the first refusal.
    assert.match(await failure(server, `setsid -w sh -c 'trap "kill 0" EXIT; while sleep 1000 & do :; done'`), complaint);

    server.send(callLine(1, "run_command", { command: "bomb() { bomb | bomb & }; bomb 2>/dev/null; exec sleep 1000", timeout: 1000 }));
    const counts = [];
    const enough = performance.now() + sized(0, 20_000);
    await until("the bomb", async () => {
      counts.push((await api("GET", `/containers/mcp-box-${box.id}/stats?stream=0&one-shot=1`)).json.pids_stats.current);
      return Math.max(...counts) > pids / 2 && performance.now() > enough;
    }, 60_000);
    // The kernel counts a fork for an instant before it refuses it.
    assert(Math.max(...counts) <= pids + os.availableParallelism());
    await box.warned(complaint);
    box.grewAtMost(2);
    const killedAt = performance.now();
    server.child.kill("SIGTERM");
    await server.child.ended;
    t.diagnostic(`at most ${Math.max(...counts)} processes; it ended ${Math.round(performance.now() - killedAt)} ms after TERM`);
  });

  test("a memory hog that the server outlives", withLimits, async (t) => {
    const server = session(t, ["shell", "--memory", memory]);
    const box = await observe(t, server);
    const complaint = new RegExp(`a process was killed, as the box ran out of memory \\(its limit is ${memory}\\); raise it with --memory`);
    assert.match(await failure(server, "tail /dev/zero"), complaint);
    await box.warned(complaint);
    assert.doesNotMatch(await failure(server, "true"), /mcp-box/);
    box.grewAtMost(2);
    server.child.kill("SIGQUIT");
    assert.notEqual((await server.child.ended).status, 0);
    assert.notEqual((await box.log()).at(-1).cause, "out-of-memory", "the hog is not blamed for a later end");
  });

  test("a server that is itself the hog", withLimits, async (t) => {
    const server = puppet(t, ["--memory", memory]);
    const box = await observe(t, server);
    const complaint = `the box ran out of memory (its limit is ${memory}); raise it with --memory`;
    assert.equal((await server.call("hog")).error.message, `mcp-box: ${complaint}`);
    const { status, stderr } = await server.child.ended;
    assert(stderr.endsWith(`mcp-box: ${complaint}\n`), stderr);
    assert.deepEqual([status, (await box.log()).at(-1).cause], [137, "out-of-memory"]);
  });

  test("a full /tmp, and a full home", async (t) => {
    const server = session(t, ["shell", "--memory", memory]);
    const box = await observe(t, server);
    for (const [folder, complaint] of [["/tmp", /\/tmp in the box is full.*--memory/], ["~", /\/run, which has HOME, in the box is full.*--memory/]]) {
      assert.match(await failure(server, `cat /dev/zero >${folder}/filler`), complaint);
      await box.warned(complaint);
      assert.match(await server.text("run_command", { command: `rm ${folder}/filler && echo room | tee ${folder}/file` }), /^room\n/);
    }
    box.grewAtMost(2);
  });

  test("a command is warned of too, however soon it ends", async () => {
    const { status, stderr } = await bash("cat /dev/zero >/tmp/filler 2>&-", ["--memory", "16m"]);
    assert.match(stderr, /^mcp-box: warning: \/tmp in the box is full[^\n]*\n$/);
    assert.equal(status, 1);
  });

  test("output with no newline", async (t) => {
    const workspace = tempDir();
    const server = puppet(t, ["-w", workspace]);
    const box = await observe(t, server);
    server.send(callLine(1, "babble", { mib: sized(128, 4096) }));
    await until("the last of it", () => fs.existsSync(`${workspace}/babbled`), sized(100_000, 600_000));
    await box.warned(/the server has printed over 64 MiB with no newline/);
    // One message, and the smaller copies that it grew out of.
    box.grewAtMost(64 + 48);
    assert.equal(await server.text("print", { to: "stdout", pieces: ["\n"] }), "printed");
  });

  test("a flood on a stderr that nobody reads", async (t) => {
    const server = puppet(t);
    const box = await observe(t, server);
    const flood = async (mib) => assert.equal(await server.text("print", { to: "stderr", pieces: Array(mib / 8).fill("flooded\n"), times: MIB }), "printed");
    server.child.stderr.pause();
    await flood(sized(16, 1024));
    box.grewAtMost(8);
    server.child.stderr.resume();
    await until("the notice", async () => {
      await server.text("print", { to: "stderr", pieces: ["more\n"] });
      return /dropped \d+ bytes of stderr/.test(server.child.errors);
    });
    await box.warned(/the server's stderr has filled its share of the audit log/);
    assert(JSON.stringify(await box.log()).length < 2 * MIB);

    // Our own last words are not lost in it.
    server.child.stderr.pause();
    await flood(8);
    await server.call("exit", { status: 3 });
    server.child.stderr.resume();
    assert.match((await server.child.ended).stderr.slice(-200), /dropped \d+ bytes of stderr[^\n]*\nmcp-box: the server exited with status 3\n$/);
  });
});

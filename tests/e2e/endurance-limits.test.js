// A box that runs into its limits. The host process stays small, and says what happened.
import assert from "node:assert/strict";
import os from "node:os";
import { after, describe, test } from "node:test";
import { observe, sized } from "./lib/endurance.js";
import { api, noContainers, withLimits } from "./lib/engine.js";
import { bash, until } from "./lib/harness.js";
import { callLine, puppet, session } from "./lib/puppet.js";

after(noContainers);
const memory = sized("96m", "1g");

/** What the model is told of a command that has to fail. The pause lets the init look again. */
const failure = (server, command) => server.text("run_command", { command: `${command}; sleep 0.05; false`, timeout: 100 });

// The short form is mostly waiting, so its tests overlap.
describe("in a box", { concurrency: sized(3, 1) }, () => {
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
});

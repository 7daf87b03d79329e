// The built-in `shell` server in its box, through both official clients.
import assert from "node:assert/strict";
import fs from "node:fs";
import test from "node:test";
import { connect, sdks, textOf } from "./lib/clients.js";
import { tempDir, until } from "./lib/harness.js";
import { toolbox } from "./lib/tools.js";

for (const sdk of sdks) {
  test(`shell, ${sdk.name}`, async (t) => {
    const dir = tempDir({ "sub/note.txt": "héllo\n" });
    const client = await connect(t, sdk, ["run", "shell", "--workspace", dir]);
    const { tools, call, ok, fails, cancel, assertAllCalled } = await toolbox(client);
    const run = async (command, more) => (await call("run_command", { command, ...more })).structuredContent;
    const stdout = async (command, more) => (await ok("run_command", { command, ...more })).structuredContent.stdout;
    const appears = (name) => until(name, () => fs.existsSync(`${dir}/${name}`));
    const ends = (pidFile) => stdout(`while test -e /proc/$(<${pidFile}); do sleep 0.02; done`, { timeout: 20 });

    await t.test("speaks the client's newest era, and says what its tool does", () => {
      assert.equal(client.getProtocolEra?.() ?? "legacy", sdk.options.versionNegotiation ? "modern" : "legacy");
      assert.equal(tools[0].annotations.readOnlyHint, false);
      assert.deepEqual(tools[0].inputSchema.required, ["command"]);
    });

    await t.test("returns stdout, stderr and the status, from the workspace", async () => {
      const result = await call("run_command", { command: "pwd; echo oops >&2; exit 3" });
      assert.equal(textOf(result), "/workspace\n[stderr]\noops\n[exit status 3]");
      assert.equal(result.isError, true);
      assert.deepEqual(result.structuredContent, {
        stdout: "/workspace\n",
        stderr: "oops\n",
        status: 3,
        timed_out: false,
        truncated: false,
      });
      assert.equal(await stdout("cat note.txt -", { cwd: "sub" }), "héllo\n");
    });

    await t.test("has the programs that its description names", async () => {
      await stdout("for p in rg fd git curl jq sqlite3 tar; do $p --version || exit; done");
    });

    await t.test("explains bad arguments", async () => {
      await fails("run_command", { command: "true", cwd: "/absent" }, /cannot enter \/absent/);
      await fails("run_command", { command: "a\0b" }, /NUL/);
      await fails("run_command", { cmd: "true" }, /takes `command`, `cwd`, `timeout`/);
      await assert.rejects(client.callTool({ name: "absent", arguments: {} }), { code: -32602 });
    });

    await t.test("takes a long command, and gives binary or long output", async () => {
      assert.equal(await stdout(`wc -c <<E\n${"x".repeat(1 << 20)}\nE`), `${(1 << 20) + 1}\n`);
      assert.equal(await stdout("printf 'a\\0\\377'"), "a\0\uFFFD");
      const long = await run("{ echo first; head -c 30M /dev/zero; echo last; } | tee >(cat >&2)");
      assert.equal(long.truncated, true);
      assert.match(long.stdout, /^first\n\0+\n\[output truncated: .*\]\n\0+last\n$/);
    });

    await t.test("runs calls side by side, and queues the excess", async () => {
      const waiting = stdout("until test -e go; do sleep 0.02; done; echo went");
      const numbers = Array.from({ length: 60 }, (_, i) => `${i}`);
      assert.deepEqual(await Promise.all(numbers.map((n) => stdout(`printf ${n}`))), numbers);
      await stdout("touch go");
      assert.equal(await waiting, "went\n");
    });

    await t.test("kills the process group on a timeout or a cancellation", async () => {
      const late = await run("sleep 600 & echo $! >late; echo so far; wait", { timeout: 1 });
      assert.deepEqual([late.stdout, late.timed_out], ["so far\n", true]);
      await ends("late");
      await cancel("run_command", { command: "sleep 600 & echo $! >p; mv p unwanted; wait" }, () => appears("unwanted"));
      await ends("unwanted");
    });

    await t.test("lets a background process outlive its call", async () => {
      await stdout("(until test -e next; do sleep 0.02; done; echo more && touch survived) &");
      await stdout("touch next");
      await appears("survived");
    });

    assertAllCalled();
  });
}

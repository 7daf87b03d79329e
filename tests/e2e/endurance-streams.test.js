// A server that reads too little or prints too much. The host process stays small, and says what happened.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, describe, test } from "node:test";
import { observe, sized } from "./lib/endurance.js";
import { noContainers } from "./lib/engine.js";
import { tempDir, until } from "./lib/harness.js";
import { callLine, puppet } from "./lib/puppet.js";

after(noContainers);
const MIB = 1 << 20;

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

// Servers that speak HTTP in their box: those that never answer where they are expected to, which
// waits out a limit of ten seconds, and one of the modern era.
import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, modernMeta, sdks, textOf } from "../lib/clients.js";
import { everything } from "../lib/everything.js";
import { box, start, tempDir, until } from "../lib/harness.js";
import { defineServers } from "../lib/puppet.js";

const http = everything("streamableHttp");
const fixture = tempDir({ "server.mjs": fs.readFileSync(new URL("../fixtures/modern-http-server.mjs", import.meta.url)) });
const modern = { ...http, command: ["node", "/modules/fixture/server.mjs"], mounts: [...http.mounts, `${fixture}:/modules/fixture`], server_http: 3001 };
defineServers({ http, modern });
const echo = (flags) => box(["call", "http", ...flags, "echo", '{"message":"hi"}']);

describe("a call that would hang fails, with a flag that works", { concurrency: 2 }, () => {
  for (const [name, flags] of [["stdio", []], ["another port", ["--server-http", "3000"]]])
    test(`when it is made on ${name}`, async () => {
      const failed = await echo(flags);
      assert.notEqual(failed.status, 0);
      const [, value] = failed.stderr.match(/--server-http (3001\S*)/) ?? assert.fail(failed.stderr);
      assert.equal((await echo(["--server-http", value])).stdout, "Echo: hi\n");
    });
});

describe("a modern server", () => {
  test("answers the official client, also 150 calls at once", async (t) => {
    const client = await connect(t, sdks[1], ["run", "modern"]);
    const regions = Array.from({ length: 150 }, (_, index) => ` Zürich ${index}`);
    const answers = await Promise.all(regions.map((region) => client.callTool({ name: "where", arguments: { region } })));
    assert.deepEqual(answers.map(textOf), regions.map((region) => `in ${region}`));
  });

  test("that exits right after its answer has still answered", async () => {
    const size = 100; // so that one read takes it all
    const call = start(["run", "modern"]);
    call.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "last", arguments: { size }, _meta: modernMeta } })}\n`);
    await until("the call to arrive", () => call.errors.includes("about to answer"));
    // As on a busy machine, mcp-box then finds the answer and the box's end waiting together.
    call.kill("SIGSTOP");
    await sleep(2000);
    call.kill("SIGCONT");
    const answer = JSON.parse((await call.ended).stdout);
    assert.equal(textOf(answer.result ?? assert.fail(answer.error.message)).length, size);
  });

  test("that dies in a call fails it with the cause, not with the broken connection", async () => {
    const { status, stderr } = await box(["call", "modern", "crash"]);
    assert.deepEqual([status, stderr], [1, "mcp-box: the server was ended by signal 9\n"]);
  });
});

// Servers that never answer where they are expected to. Each test waits out a limit of ten seconds.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { everything } from "../lib/everything.js";
import { box } from "../lib/harness.js";
import { defineServers } from "../lib/puppet.js";

defineServers({ http: everything("streamableHttp") });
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

// Calls tools through an SDK client, and keeps count of which.
import assert from "node:assert/strict";
import { textOf } from "./clients.js";

/** Lists the client's tools, which also makes it check results against their schemas. */
export async function toolbox(client) {
  const { tools } = await client.listTools();
  const called = new Set();
  const call = (name, args = {}) => {
    called.add(name);
    return client.callTool({ name, arguments: args });
  };
  return {
    tools,
    call,
    /** The result of a call that has to succeed. */
    async ok(name, args) {
      const result = await call(name, args);
      assert(!result.isError, `${name}: ${textOf(result)}`);
      return result;
    },
    /** Asserts that the call fails, with a text that matches. */
    async fails(name, args, pattern) {
      const result = await call(name, args);
      assert(result.isError, `${name}: ${textOf(result).slice(0, 500)}`);
      assert.match(textOf(result), pattern);
    },
    /** Starts a call, and cancels it once `started()` has resolved. */
    async cancel(name, args, started) {
      const controller = new AbortController();
      const request = { name, arguments: args };
      const options = { signal: controller.signal };
      // SDK 1.x takes a result schema before the options.
      const pending =
        "getProtocolEra" in client ? client.callTool(request, options) : client.callTool(request, undefined, options);
      await started();
      controller.abort();
      await assert.rejects(pending);
    },
    assertAllCalled() {
      assert.deepEqual([...called].sort(), tools.map((tool) => tool.name).sort());
    },
  };
}

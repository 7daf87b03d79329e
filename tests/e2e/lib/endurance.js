// What the endurance tests share. They are short unless MCP_BOX_TEST_ENDURANCE is `full`.
import assert from "node:assert/strict";
import fs from "node:fs";
import { box } from "./harness.js";
import { json, records } from "./puppet.js";

const size = process.env.MCP_BOX_TEST_ENDURANCE || "short";
assert.match(size, /^(short|full)$/, "MCP_BOX_TEST_ENDURANCE takes short or full");
export const isFull = size === "full";
export const sized = (short, full) => (isFull ? full : short);

/** A sanitizer holds freed memory back, so a process's size then says nothing. It finds leaks itself. */
export const isSanitized = "ASAN_OPTIONS" in process.env;

export const seed = Number(process.env.TEST_SEED || 1);
assert(Number.isSafeInteger(seed), "TEST_SEED takes a whole number");
let state = seed;
/** From 0 up to 1, by mulberry32. */
export function random() {
  state = (state + 0x6d2b79f5) | 0;
  let mixed = Math.imul(state ^ (state >>> 15), state | 1);
  mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
  return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
}

/** A figure from /proc/PID/status, such as VmHWM, the peak resident size. */
export const kibOf = (pid, field) => Number(new RegExp(`${field}:\\s+(\\d+)`).exec(fs.readFileSync(`/proc/${pid}/status`, "utf8"))[1]);

/** Asserts that the logs of these boxes, or of all, verify. Returns a report on each. */
export async function verifiedLogs(...ids) {
  const { status, stdout, stderr } = await box(["logs", ...ids, "--verify", "--json"]);
  assert.equal(status, 0, stdout + stderr);
  return stdout.trim().split("\n").map((line) => JSON.parse(line));
}

/** Seconds since a time of performance.now's, for a report. */
export const secondsSince = (began) => ((performance.now() - began) / 1000).toFixed(1);

/** Waits for a server to be up, and returns checks on its host process and its log. */
export async function observe(t, server) {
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

// What the endurance tests share. They are short unless MCP_BOX_TEST_ENDURANCE is `full`.
import assert from "node:assert/strict";
import fs from "node:fs";
import { box } from "./harness.js";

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

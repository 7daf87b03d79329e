// The time and memory of `logs --verify` on a short log and on a million records.
// Run: scripts/bench verify
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { start, tempDir } from "../e2e/lib/harness.js";
import { printTable, residentMib, timed } from "./measure.js";

function writeLog(count) {
  const state = tempDir({ "mcp-box/logs/shell-000000.jsonl": "" });
  const file = fs.openSync(`${state}/mcp-box/logs/shell-000000.jsonl`, "w");
  for (let seq = 1, prev = "0".repeat(64); seq <= count; seq++) {
    const record = { v: 1, seq, time: new Date().toISOString(), id: "shell-000000", event: "call", call: seq, tool: "run_command", arguments: { command: "true" }, prev };
    const body = JSON.stringify(record).slice(0, -1);
    prev = createHash("sha256").update(body).digest("hex");
    fs.writeSync(file, `${body},"hash":"${prev}"}\n`);
  }
  return state;
}

async function measure(count) {
  const child = start(["logs", "--verify"], { env: { XDG_STATE_HOME: writeLog(count) } });
  let peakMib = 0;
  const ms = await timed(async () => {
    for (; child.exitCode === null; await sleep(2)) peakMib = residentMib(child.pid, "VmHWM") || peakMib;
  });
  assert.match((await child.ended).stdout, new RegExp(`intact, ${count} records`));
  return [count, (ms / 1000).toFixed(2), peakMib.toFixed(1)];
}

printTable([["Records", "Seconds", "Peak resident, MiB"], await measure(50_000), await measure(1_000_000)]);

// What --checkpoint adds to a call that changes one file, beside `git status` in the same tree, and
// what it adds to start-up. Medians of wall time, with the two sides measured in turn,
// and means of CPU time, which other load on the machine disturbs less.
// Run: scripts/bench checkpoint
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, sdks } from "../e2e/lib/clients.js";
import { tempDir } from "../e2e/lib/harness.js";
import { median, printTable, timed } from "./measure.js";

const ROUNDS = 31;
const TREES = [
  { files: 10_000, perFolder: 10 },
  { files: 10_000, perFolder: 10_000 },
  { files: 100_000, perFolder: 10 },
];

function makeTree({ files, perFolder }) {
  const dir = tempDir();
  for (let i = 0; i < files; i++) {
    const folder = Math.floor(i / perFolder);
    const at = `${dir}/d${Math.floor(folder / 100)}/d${folder % 100}`;
    if (i % perFolder === 0) fs.mkdirSync(at, { recursive: true });
    fs.writeFileSync(`${at}/file${i}.txt`, `line of file ${i}\n`.repeat(50));
  }
  const git = "git -c user.name=bench -c user.email=bench@localhost -c gc.auto=0";
  execFileSync("sh", ["-ec", `git init -q .; git add .; ${git} commit -qm tree; sync`], { cwd: dir });
  return dir;
}

// Bash times it, which leaves out what Node takes to start a process.
function gitStatus(dir) {
  const script = "TIMEFORMAT='%3R %3U %3S'; { time git status >/dev/null; } 2>&1";
  const [wall, user, system] = execFileSync("bash", ["-ec", script], { cwd: dir, encoding: "utf8" }).split(" ");
  return { wallMs: wall * 1000, cpuMs: user * 1000 + system * 1000 };
}

const TICK_MS = 10;
function cpuMsOf(pid) {
  const fields = fs.readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) * TICK_MS;
}

async function open(dir, flags) {
  let client;
  const startMs = await timed(async () => (client = await connect({ after() {} }, sdks[0], ["run", "shell", "-w", dir, ...flags])));
  const edit = () =>
    timed(async () => {
      const result = await client.callTool({ name: "run_command", arguments: { command: "echo more >>d0/d0/file0.txt" } });
      assert(!result.isError);
    });
  return { startMs, edit, cpuMs: () => cpuMsOf(client.transport.pid), close: () => client.close() };
}

const rows = [];
for (const tree of TREES) {
  const dir = makeTree(tree);
  await sleep(1100); // so that git, too, can trust the files' times
  gitStatus(dir);
  const first = await open(dir, ["--checkpoint"]);
  await first.close();
  const [on, off] = [await open(dir, ["--checkpoint"]), await open(dir, [])];
  const times = { on: [], off: [], git: [] };
  let addedCpu = off.cpuMs() - on.cpuMs();
  let gitCpu = 0;
  for (let round = 0; round < ROUNDS; round++) {
    times.off.push(await off.edit());
    times.on.push(await on.edit());
    const git = gitStatus(dir);
    times.git.push(git.wallMs);
    gitCpu += git.cpuMs;
  }
  addedCpu += on.cpuMs() - off.cpuMs();
  await Promise.all([on.close(), off.close()]);
  const added = median(times.on) - median(times.off);
  const git = median(times.git);
  const label = `${tree.files.toLocaleString("en")} files, ${tree.perFolder.toLocaleString("en")} a folder`;
  rows.push([label, added.toFixed(0), git.toFixed(0), (added / git).toFixed(1), (addedCpu / gitCpu).toFixed(1), ...[first, on, off].map(({ startMs }) => (startMs / 1000).toFixed(2))]);
}
printTable([["Tree", "Added to a call, ms", "`git status`, ms", "Ratio", "Ratio of CPU", "First start, s", "Later start, s", "Start without, s"], ...rows]);

// mcp-box beside `docker run -i` with the same image and hardening, the same server with no sandbox,
// and Anthropic's sandbox runtime. They take turns, in an order that rotates. Run: scripts/bench
import fs from "node:fs";
import path from "node:path";
import { binary, tempDir } from "../e2e/lib/harness.js";
import { json } from "../e2e/lib/puppet.js";
import { cpuByProcess, median, printTable, residentMib, timed } from "./measure.js";
import { BULK_CALLS, connect, here, listFolders, ROUNDS, runTrue, SMALL_CALLS, timeLaunch, workspace } from "./servers.js";

const node = process.execPath;
const images = Object.fromEntries((await json(["list", "--json"])).servers.map(({ name, image }) => [name, image]));

const servers = {
  shell: { image: images.shell, boxed: ["mcp-box-shell"], bare: [path.resolve(here, "../../build/servers/mcp-box-shell")] },
  filesystem: {
    flags: ["--lazy"],
    image: images.filesystem,
    boxed: ["mcp-server-filesystem", "/workspace"],
    bare: [node, `${here}node_modules/.bin/mcp-server-filesystem`, workspace],
  },
  canned: { image: images.filesystem, boxed: ["node", "/workspace/canned.cjs"], bare: [node, `${workspace}/canned.cjs`] },
};

const hardening = ["--rm", "--init", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--network=none", "--log-driver=none",
  `--user=${process.getuid()}:${process.getgid()}`, "--tmpfs=/tmp", "--tmpfs=/run", "--memory=1g", "--memory-swap=1g", "--cpus=2", "--pids-limit=512",
  `--mount=type=bind,src=${workspace},dst=/workspace`];
const runtimeSettings = `${tempDir({
  "srt.json": JSON.stringify({ network: { allowedDomains: [], deniedDomains: [] }, filesystem: { denyRead: [], allowWrite: [workspace], denyWrite: [] } }),
})}/srt.json`;
// The client that was packaged with the engine, where there are several.
const docker = fs.existsSync("/usr/bin/docker") ? "/usr/bin/docker" : "docker";
const contenders = {
  "mcp-box": (name, { flags = [] }) => [binary, "run", name, "-w", workspace, ...flags],
  "`docker run -i`": (_, { image, boxed }) => [docker, "run", "-i", ...hardening, image, ...boxed],
  "No sandbox": (_, { bare }) => bare,
  "sandbox-runtime": (_, { bare }) => [node, `${here}node_modules/.bin/srt`, "--settings", runtimeSettings, ...bare],
};

const stages = ["Host process", "dockerd", "containerd-shim", "Init"];

/** Runs `call` `count` times. Gives the CPU time of each stage for one call, keyed `KIND STAGE`. */
async function profile(server, kind, count, call) {
  const used = Object.fromEntries(stages.map((stage) => [`${kind} ${stage}`, 0]));
  const before = cpuByProcess();
  for (let i = 0; i < count; i++) await call();
  for (const [pid, { name, micros }] of cpuByProcess()) {
    const key = `${kind} ${pid === server.pid ? stages[0] : name.endsWith("init") ? "Init" : name}`;
    if (key in used && before.has(pid)) used[key] += (micros - before.get(pid).micros) / count;
  }
  return used;
}

const measures = {
  shell: async (command) => ({ first: await timeLaunch(command, runTrue) }),
  filesystem: async (command) => ({ listed: await timeLaunch(command, (server) => server.request("tools/list")) }),
  async canned(command) {
    const server = connect(command);
    const trips = [];
    const rates = [];
    await server.greet();
    const small = await profile(server, "small", SMALL_CALLS, async () => trips.push(1000 * (await timed(() => server.call("small", { text: "hello" })))));
    const memory = residentMib(server.pid);
    const own = residentMib(server.pid, "RssAnon");
    const bulk = await profile(server, "bulk", BULK_CALLS, async () => {
      let bytes;
      const ms = await timed(async () => (bytes = await server.call("bulk")));
      rates.push(bytes / 1000 / ms);
    });
    await server.close();
    return { trip: median(trips), rate: median(rates), memory, own, ...small, ...bulk };
  },
};

const names = Object.keys(contenders);
const figures = Object.fromEntries(names.map((name) => [name, {}]));
// Round 0 fills the caches, and is not counted.
for (let round = 0; round <= ROUNDS; round++) {
  for (const [server, measure] of Object.entries(measures)) {
    for (const name of names.map((_, at) => names[(at + round) % names.length])) {
      const found = await measure(contenders[name](server, servers[server]));
      if (round > 0) for (const [key, value] of Object.entries(found)) (figures[name][key] ??= []).push(value);
    }
  }
}

function row(label, key) {
  const [ours, theirs, bare, runtime] = names.map((name) => median(figures[name][key]));
  const shown = (value) => (value >= 100 ? value.toFixed(0) : value.toPrecision(value >= 10 ? 3 : 2));
  return [label, shown(ours), shown(theirs), (ours / theirs).toPrecision(2), ["memory", "own"].includes(key) ? "" : shown(bare), shown(runtime)];
}

printTable([
  ["Median", names[0], names[1], "Ratio", names[2], names[3]],
  row("Launch to first tool result, `shell`, ms", "first"),
  row("Launch to tools listed, `filesystem`, lazy, ms", "listed"),
  row("Round trip of a small call, µs", "trip"),
  row("Throughput of 8 MiB results, MB/s", "rate"),
  row("Idle memory of the host process, MiB", "memory"),
  row("Of that, not shared with other processes, MiB", "own"),
]);

const cpuOf = (key, unit) => names.slice(0, 2).map((name) => (median(figures[name][key]) / unit).toFixed(unit > 1 ? 1 : 0));
// npx finds the package in this folder, so it asks no registry: that is its best case.
const npx = ["npx", "-y", "@modelcontextprotocol/server-filesystem", workspace];
const boxed = [binary, "run", "filesystem", "-w", workspace];
const starts = { "`npx -y`": npx, "mcp-box": boxed, "mcp-box `--lazy`": [...boxed, "--lazy"] };
const times = Object.values(starts).map(() => []);
for (let round = 0; round < ROUNDS; round++)
  for (const [at, command] of Object.values(starts).entries()) times[at].push(await timeLaunch(command, listFolders, here));
console.log();
printTable([
  ["Median", ...Object.keys(starts)],
  ["Launch to first tool result, `server-filesystem`, ms", ...times.map((all) => median(all).toFixed(0))],
]);

console.log();
printTable([
  ["CPU time", `Small call, µs: ${names[0]}`, names[1], `8 MiB result, ms: ${names[0]}`, names[1]],
  ...stages.map((stage) => [stage, ...cpuOf(`small ${stage}`, 1), ...cpuOf(`bulk ${stage}`, 1000)]),
]);

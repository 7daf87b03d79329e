// mcp-box against `docker run -i` with the same image and hardening, taking turns in one run.
// scripts/with-engine env MCP_BOX=$PWD/build/mcp-box node tests/bench/launch.js
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import { createInterface } from "node:readline";
import { containers, noContainers } from "../e2e/lib/engine.js";
import { binary, launch, until } from "../e2e/lib/harness.js";
import { callLine, json } from "../e2e/lib/puppet.js";
import { median, printTable, timed } from "./measure.js";

const ROUNDS = 15;
const CALLS = 500;

const { image } = (await json(["list", "--json"])).servers.find((server) => server.name === "shell");
const hardening = ["--rm", "--init", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--network=none", "--log-driver=none",
  `--user=${process.getuid()}:${process.getgid()}`, "--tmpfs=/tmp", "--tmpfs=/run", "--memory=1g", "--memory-swap=1g", "--cpus=2", "--pids-limit=512"];
const contenders = [
  [binary, ["run", "shell"]],
  [fs.existsSync("/usr/bin/docker") ? "/usr/bin/docker" : "docker", ["run", "-i", ...hardening, image, "mcp-box-shell"]],
];
const initialize = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "bench", version: "1" } };

function connect(command, args) {
  const child = launch(command, args, { collect: false, env: { PATH: process.env.PATH } });
  const lines = createInterface({ input: child.stdout });
  async function exchange(line) {
    child.stdin.write(`${line}\n`);
    assert(JSON.parse((await once(lines, "line"))[0]).result);
  }
  return { child, exchange };
}

async function round([command, args]) {
  let server;
  const first = await timed(async () => {
    server = connect(command, args);
    await server.exchange(JSON.stringify({ jsonrpc: "2.0", id: 0, method: "initialize", params: initialize }));
    await server.exchange(callLine(1, "run_command", { command: "true" }));
  });
  const trips = [];
  for (let id = 2; id < CALLS; id++) trips.push(await timed(() => server.exchange(`{"jsonrpc":"2.0","id":${id},"method":"ping"}`)));
  const memory = /VmRSS:\s+(\d+)/.exec(fs.readFileSync(`/proc/${server.child.pid}/status`, "utf8"))[1] / 1024;
  server.child.stdin.end();
  await server.child.ended;
  await noContainers();
  return { first, trip: median(trips), memory };
}

const results = contenders.map(() => []);
for (let i = 0; i < ROUNDS; i++) for (const [at, contender] of contenders.entries()) results[at].push(await round(contender));
const row = (label, key) => {
  const [ours, theirs] = results.map((rounds) => median(rounds.map((one) => one[key])));
  return [label, ours.toPrecision(3), theirs.toPrecision(3), (ours / theirs).toFixed(2)];
};

const stubborn = connect(binary, ["run", "puppet", "--", "--stubborn"]);
await stubborn.exchange(callLine(1, "echo"));
stubborn.child.kill("SIGKILL");
const gone = await timed(() => until("the container to go", async () => (await containers()).length === 0));

printTable([
  ["Median", "mcp-box", "docker run -i", "Ratio"],
  row("Launch to first tool result, ms", "first"),
  row("Round trip of a ping, ms", "trip"),
  row("Resident memory of the host process, MiB", "memory"),
  ["SIGKILL to container gone, server ignoring EOF and TERM, ms", gone.toFixed(0), "", ""],
]);

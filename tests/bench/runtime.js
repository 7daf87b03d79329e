// What gVisor costs, beside runc on the same engine. Run: scripts/bench runtime
import { binary } from "../e2e/lib/harness.js";
import { median, printTable, timed } from "./measure.js";
import { BULK_CALLS, connect, listFolders, ROUNDS, runTrue, SMALL_CALLS, timeLaunch, workspace } from "./servers.js";

const runtimes = ["runc", "runsc"];
const labels = [
  "Launch to first tool result, `shell`, ms",
  "Launch to first tool result, `filesystem`, ms",
  "Round trip of a small call, µs",
  "Throughput of 8 MiB results, MB/s",
];

async function measure(runtime) {
  const command = (name) => [binary, "run", name, "-w", workspace, "--runtime", runtime];
  const launches = [await timeLaunch(command("shell"), runTrue), await timeLaunch(command("filesystem"), listFolders)];
  const server = connect(command("canned"));
  const trips = [];
  let bytes = 0;
  await server.greet();
  while (trips.length < SMALL_CALLS) trips.push(1000 * (await timed(() => server.call("small"))));
  const bulkMs = await timed(async () => {
    for (let i = 0; i < BULK_CALLS; i++) bytes += await server.call("bulk");
  });
  await server.close();
  return [...launches, median(trips), bytes / 1000 / bulkMs];
}

const rounds = runtimes.map(() => []);
for (let round = 0; round < ROUNDS; round++) for (const [at, runtime] of runtimes.entries()) rounds[at].push(await measure(runtime));
const row = (label, at) => [label, ...rounds.map((all) => median(all.map((figures) => figures[at])).toFixed(0))];
printTable([["Median", ...runtimes], ...labels.map(row)]);

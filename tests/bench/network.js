// Downloads through the channel, against the same box on Docker's bridge.
// Run: scripts/bench network
import assert from "node:assert/strict";
import http from "node:http";
import { api } from "../e2e/lib/engine.js";
import { session } from "../e2e/lib/puppet.js";
import { median, printTable, residentMib, timed } from "./measure.js";

const BIG_MIB = 2048;
const chunk = Buffer.alloc(1 << 20);
const crowd = [];

// /crowd is answered only once 200 requests are open together.
const origin = http.createServer((request, response) => {
  let left = BIG_MIB;
  const write = () => (left-- > 0 ? response.write(chunk, write) : response.end());
  if (!request.url.startsWith("/crowd")) response.writeHead(200, { "content-length": BIG_MIB * chunk.length }), write();
  else if (crowd.push(response) === 200) crowd.splice(0).forEach((one) => one.end(chunk));
});
await new Promise((resolve) => origin.listen({ port: 0, host: "0.0.0.0", backlog: 1024 }, resolve));
const { port } = origin.address();
const gateway = /(?:\d+\.){3}/.exec((await api("GET", "/networks/bridge")).json.IPAM.Config[0].Subnet)[0] + 1;

async function measure(flags, host) {
  const server = session({ after() {} }, ["shell", ...flags]);
  const run = async (command) => assert.match(await server.text("run_command", { command, timeout: 300 }), /\[exit status 0\]$/);
  const peakMib = () => residentMib(server.child.pid, "VmHWM");
  const idle = [];
  const busy = [];
  while (idle.length < 100) idle.push(await timed(() => run("true")));
  const before = peakMib();
  const download = () => run(`curl -sSf -o /dev/null http://${host}:${port}/big`);
  const downloadMs = await timed(download);
  const growth = peakMib() - before;
  let done = false;
  download().then(() => (done = true));
  while (!done) busy.push(await timed(() => run("true")));
  const crowdMs = await timed(() => run(`curl -sSf -Z --parallel-immediate --parallel-max 200 'http://${host}:${port}/crowd[1-200]' >/dev/null`));
  await server.close();
  return [((BIG_MIB * chunk.length) / 1000 / downloadMs).toFixed(0), growth.toFixed(1), crowdMs.toFixed(0), median(idle).toFixed(1), median(busy).toFixed(1)];
}

const ours = await measure(["--allow-host", `host.internal:${port}`], "host.internal");
const bridge = await measure(["--network", "bridge"], gateway);
origin.close();
const labels = ["Download of 2 GiB, MB/s", "Growth of the host process meanwhile, MiB", "200 connections at once, 1 MiB each, ms", "Tool call, idle, ms", "Tool call during a download, ms"];
printTable([["Measure", "allowlist", "bridge"], ...labels.map((label, i) => [label, ours[i], bridge[i]])]);

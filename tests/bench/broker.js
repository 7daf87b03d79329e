// What brokering adds to requests and downloads, against the same box with TLS left end to end.
// Run: scripts/bench broker
import assert from "node:assert/strict";
import { PUBLIC, startInternet } from "../e2e/lib/internet.js";
import { session } from "../e2e/lib/puppet.js";
import { median, printTable, residentMib, timed } from "./measure.js";

const REQUESTS = Number(process.env.MCP_BOX_BENCH_ROUNDS ?? 500);
const BIG_MIB = Math.min(1024, REQUESTS * 4);
const KEY = "sk-live-9f8e7d6c5b4a39281706f5e4d3c2b1a0";
// Text, and not zeros, so that masking has the starts of keys to look at.
const chunk = Buffer.alloc(1 << 20, '{"id":12345,"status":"closed","user":"somebody","url":"https://site.test/a%20b"},\n');

const internet = await startInternet({ "site.test": PUBLIC }, (request, response) => {
  let left = BIG_MIB;
  const write = () => (left-- > 0 ? response.write(chunk, write) : response.end());
  if (request.headers.authorization !== `Bearer ${KEY}`) response.writeHead(401).end();
  else if (request.url === "/big") write();
  else response.end();
});

async function measure(flags) {
  const server = session({ after() {} }, ["shell", "--secret", "KEY", ...flags], { env: { ...internet.env, KEY } });
  async function curl(words) {
    const text = await server.text("run_command", { command: `curl -sSf -H "Authorization: Bearer $KEY" ${words}`, timeout: 300 });
    assert.match(text, /\[exit status 0\]$/);
    return text;
  }
  const each = async (words) => median((await curl(`${words} -w '%{time_total}\\n' 'https://site.test/[1-${REQUESTS}]'`)).match(/^[\d.]+$/gm).map((seconds) => seconds * 1000));
  const keptMs = await each("");
  const newMs = await each("-H 'Connection: close' --no-sessionid");
  const before = residentMib(server.child.pid, "VmHWM");
  const downloadMs = await timed(() => curl("-o /dev/null https://site.test/big"));
  const growth = residentMib(server.child.pid, "VmHWM") - before;
  await server.close();
  return [keptMs, newMs, (BIG_MIB * chunk.length) / 1000 / downloadMs, growth];
}

const plain = await measure(["--allow-host", "site.test"]);
const brokered = await measure(["--broker", "KEY=site.test"]);
await internet.stop();
const labels = ["Request on a kept connection, ms", "Request on a new connection, ms", `Download of ${BIG_MIB} MiB, MB/s`, "Growth of the host process meanwhile, MiB"];
printTable([["Measure", "end to end", "brokered", "difference"], ...labels.map((label, i) => [label, ...[plain[i], brokered[i], brokered[i] - plain[i]].map((value) => value.toFixed(2))])]);

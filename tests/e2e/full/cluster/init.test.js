// Our init as a pod's PID 1: its one session, its last frames, its heartbeat and its watch on the policy.
import assert from "node:assert/strict";
import http from "node:http";
import { after, describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { connect, sdks, textOf } from "../../lib/clients.js";
import { kubectl, newNamespace, noPods, runningPod, untilPods, usePods } from "../../lib/cluster.js";
import { bash, box, start, until } from "../../lib/harness.js";
import { defineServers } from "../../lib/puppet.js";
import { freePort, listen } from "../../lib/remote.js";

const SILENCE_MS = 20_000; // HEARTBEAT_SILENCE_MS

await usePods("shell", "filesystem");
after(() => noPods());

/** Starts a script that prints "up" first, in a namespace of its own. */
async function startScript(t, script, flags = []) {
  const namespace = await newNamespace();
  const child = start(["run", "shell", ...namespace.flags, ...flags, "--", "bash", "-c", script]);
  t.after(() => child.kill());
  await until("the script", () => child.output().includes("up\n") || child.exitCode !== null, 90_000);
  assert.equal(child.exitCode, null, child.errors);
  return { child, namespace: namespace.name, pod: (await runningPod(namespace.name)).metadata.name };
}

async function findings(flags) {
  const { status, stdout, stderr } = await box(["check", "shell", "--json", ...flags]);
  assert(stdout, stderr);
  const resultOf = ({ note, passed }) => (note ? "note" : passed ? "pass" : "FAIL");
  return { status, ...Object.fromEntries(JSON.parse(stdout).map((finding) => [finding.check, `${resultOf(finding)}: ${finding.found}`])) };
}

describe("the init in a pod", { concurrency: 3 }, () => {
  test("outlives a client that reads nothing for longer than the heartbeat's limit", async (t) => {
    const child = start(["run", "shell", "--", "bash", "-c", "echo up >&2; head -c 20000000 /dev/zero; exit 7"], { collect: false });
    t.after(() => child.kill());
    await until("the script", () => child.errors !== "", 90_000);
    await sleep(SILENCE_MS + 5000);
    let length = 0;
    child.stdout.on("data", (chunk) => (length += chunk.length));
    const { status, stderr } = await child.ended;
    assert.deepEqual([status, stderr, length], [7, "up\n", 20_000_000]);
  });

  test("takes no second session, and the server finds no way to the first or to the node's log", async (t) => {
    const script = `echo up; read
      /.mcp-box-*/init --connect 2>&1 </dev/null
      for process in /proc/[0-9]*; do
        [[ $(tr -d '\\0' <$process/cmdline) == /.mcp-box-*/init--* ]] && { ls $process/fd || echo x >$process/fd/1 || echo closed; }
      done 2>/dev/null
      env | grep ^KUBERNETES; echo done; read`;
    const { child, namespace, pod } = await startScript(t, script, ["--env", "KUBERNETES_PORT=mine"]);
    await assert.rejects(kubectl(["exec", "-i", "-n", namespace, pod, "--", `/.${pod}/init`, "--connect"]), /one session only/);
    child.stdin.write("\n");
    await until("the script to finish", () => child.output().endsWith("done\n"));
    assert.match(child.output(), /^up\n[^\n]*one session only[^\n]*\nclosed\nclosed\nKUBERNETES_PORT=mine\ndone\n$/);
    assert.equal(await kubectl(["logs", "-n", namespace, pod]), "");
    child.stdin.end("\n");
    assert.equal((await child.ended).status, 0);
  });

  test("delivers the last output and the status, past processes that the server leaves behind", async () => {
    const script = "(trap '' TERM; while :; do sleep 9 & sleep 0.05; done) & seq 300000; echo last >&2; exit 9";
    const { status, stdout, stderr } = await bash(script);
    assert.deepEqual([status, stderr, stdout.split("\n").length, stdout.slice(-7)], [9, "last\n", 300_001, "300000\n"]);
  });

  test("kills a server that ignores TERM, and leaves nothing of its in the pod's status", async (t) => {
    const script = "trap '' TERM; echo up; while :; do echo private >/dev/termination-log || exit 1; sleep 0.01; done";
    const { child, namespace } = await startScript(t, script);
    child.kill("SIGSTOP"); // so that the pod stays to be looked at
    const endOf = ([pod]) => pod.status.containerStatuses[0].state.terminated;
    const ended = await untilPods("the pod to end", endOf, namespace).finally(() => child.kill("SIGCONT"));
    assert.deepEqual([ended.exitCode, ended.message], [137, undefined]);
    assert.match((await child.ended).stderr, /nothing came from mcp-box for 20 s/);
  });

  test("kills the server when the policy stops being enforced", async (t) => {
    const { child, namespace } = await startScript(t, "echo up; sleep 600");
    await kubectl(["label", "namespace", namespace, "enforcer=off"]);
    const { status, stderr } = await child.ended;
    assert.match(stderr, /NetworkPolicy is no longer enforced/);
    assert.equal(status, 125);
    await noPods(namespace);
  });

  test("passes only the checks that it has made", async () => {
    const enforced = await findings(["--pids", "2000"]); // more than the kubelet's podPidsLimit
    assert.match(enforced["network policy"], /^pass: enforced/);
    assert.match(enforced["process limit"], /^pass: the node refused a process after \d+$/);
    assert.match(enforced["mount /tmp"], /^note: executable/);
    assert.match(enforced["termination log"], /^note: writable/);
    assert.deepEqual([enforced.status, enforced["network devices"], enforced["service account token"]], [0, undefined, "pass: none"]);

    const { flags } = await newNamespace({ labels: { enforcer: "off" } });
    const unenforced = await findings([...flags, "--accept-unenforced-policy", "--pids", "20"]);
    assert.match(unenforced["network policy"], /^FAIL: the cluster does not enforce/);
    assert.match(unenforced["process limit"], /^note: --pids does not apply/);
    assert.equal(unenforced.status, 1);
  });

  test("carries --server-http, a published port and an allowed port of this machine", async (t) => {
    const { port: originPort } = new URL(await listen(t, http.createServer((_, response) => response.end("from the host"))));
    const published = await freePort();
    const server = `require("http").createServer(async (request, response) => {
      if (request.method !== "POST") return response.writeHead(405).end("in the pod");
      const { id, method, params } = await require("stream/consumers").json(request);
      if (id === undefined) return response.writeHead(202).end();
      const text = await (await fetch("http://localhost:${originPort}/")).text();
      const opening = { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "web", version: "1" } };
      const result = method === "initialize" ? opening : { content: [{ type: "text", text }] };
      response.setHeader("content-type", "application/json").end(JSON.stringify({ jsonrpc: "2.0", id, result }));
    }).listen(3000, "127.0.0.1")`;
    defineServers({ web: { from: "filesystem", command: ["node", "-e", server], server_http: 3000 } });
    const client = await connect(t, sdks[0], ["run", "web", "--publish", `${published}:3000`, "--allow-host", `localhost:${originPort}`]);
    assert.equal(textOf(await client.callTool({ name: "get", arguments: {} })), "from the host");
    assert.equal(await (await fetch(`http://127.0.0.1:${published}/`)).text(), "in the pod");
  });
});

// Engines on another machine: a real dockerd with --tlsverify, and a real sshd.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { after, test } from "node:test";
import { connect, sdks, textOf } from "../lib/clients.js";
import { api, containers, isPodman, noContainers, proxyEngine, runningContainer } from "../lib/engine.js";
import { bash, binary, box, launch, start, tempDir, until } from "../lib/harness.js";
import { assertEnded, emptyEngine, imageSaying, must, serve, shellListing, startRegistry } from "../lib/images.js";
import { contextFor, cuttableLink, makeCertificates, startSshd } from "../lib/remote-engine.js";
import { freePort } from "../lib/remote.js";
import { buildSettings, ends, forget, npmRegistry, specOf } from "../lib/sources.js";

const PROMISED_MS = 30_000;
const OWNER = "mcp-box.owner";
const withDockerd = { skip: isPodman && "these start dockerd with --tlsverify" };

const [certificates, strangers, tlsPort] = await Promise.all([makeCertificates(), makeCertificates(), freePort()]);
const tlsFlags = ["--host", `tcp://127.0.0.1:${tlsPort}`, "--tlsverify", "--tlscacert", `${certificates}/ca.pem`];
tlsFlags.push("--tlscert", `${certificates}/server.pem`, "--tlskey", `${certificates}/server-key.pem`);
const [sshd, registry, spare] = await Promise.all([startSshd(), startRegistry(), emptyEngine(isPodman ? [] : tlsFlags)]);
after(() => Promise.all([sshd, registry, spare].map((daemon) => daemon.stop())));

const tls = (port = tlsPort) => ({ DOCKER_HOST: `tcp://127.0.0.1:${port}`, DOCKER_TLS_VERIFY: "1", DOCKER_CERT_PATH: certificates });
const ssh = (port = sshd.port) => sshd.env(`engine:${port}${spare.env.DOCKER_HOST.slice("unix://".length)}`);
const spareBoxes = async () => (await spare.api("GET", "/containers/json?all=1")).json();

const archive = `${tempDir()}/image.tar`;
fs.writeFileSync(archive, imageSaying("from afar"));
await must("skopeo", ["copy", "--dest-tls-verify=false", `docker-archive:${archive}`, `docker://${registry.host}/fixture:1`]);
const fixture = `image:${registry.host}/fixture:1`;
await spare.load(imageSaying("loaded", { tag: (await shellListing(spare.env)).image }));
const sh = (script) => ["run", "shell", "--", "sh", "-c", script];

/** A box that ignores the end of its input, once it is running. */
async function startSleeper(t, env) {
  const child = start(sh("echo up; sleep 300"), { env });
  t.after(() => child.kill("SIGKILL"));
  await until("the box to start", () => (assert.equal(child.exitCode, null, child.errors), child.output() === "up\n"));
  return child;
}

for (const [name, way, port, options] of [["ssh", ssh, sshd.port, {}], ["TLS", tls, tlsPort, withDockerd]]) {
  test(`${name}: a pull, a client's call, rm --data and a large stream`, options, async (t) => {
    const client = await connect(t, sdks[1], ["run", fixture, "--bin", "mcp-box-shell"], { env: way() });
    assert.equal(textOf(await client.callTool({ name: "say", arguments: {} })), "from afar");
    await client.close();
    const volumes = async () => (await spare.api("GET", `/volumes?filters={"label":["mcp-box.data"]}`)).json().Volumes.length;
    await ends(0, ["call", fixture, "say", "--bin", "mcp-box-shell", "--data"], way());
    assert.equal(await volumes(), 1);
    await ends(0, ["rm", fixture, "--data", "--yes"], way());
    assert.equal(await volumes(), 0);
    const input = randomBytes(32 << 20);
    const echoed = await box(sh("cat"), { env: way(), input });
    assert.deepEqual([echoed.status, echoed.stderr, echoed.bytes.equals(input)], [0, "", true]);
  });

  test(`${name}: ps, stop, SIGKILL, prune and doctor`, options, async (t) => {
    const env = way();
    const stopped = await startSleeper(t, env);
    const [{ id }] = JSON.parse((await ends(0, ["ps", "--json"], env)).stdout).filter(({ state }) => state === "running");
    await ends(0, ["stop", id], env);
    await stopped.ended;
    (await startSleeper(t, env)).kill("SIGKILL");
    await until("the box to go", async () => (await spareBoxes()).length === 0);
    await ends(0, ["prune"], env);
    assert((await box(["doctor"], { env })).stdout.includes(`at ${env.DOCKER_HOST}, API`));
  });

  test(`${name}: both ends give up on a link that is cut`, options, async (t) => {
    const link = await cuttableLink(t, port);
    const child = await startSleeper(t, way(link.port));
    await until("all but the box's stream to close", () => link.connections() === 1);
    link.cut();
    await until("the box to go", async () => (await spareBoxes()).length === 0, PROMISED_MS);
    await until("mcp-box to end", () => child.exitCode !== null, 2 * PROMISED_MS);
    assertEnded(await child.ended, 125, /lost the engine at/);
    await until("every ssh to end", () => sshd.clients().length === 0);
  });
}

test("TLS is verified, by the variables or by a context's files", withDockerd, async (t) => {
  const Host = tls().DOCKER_HOST;
  const mixed = (...files) => ({ DOCKER_CERT_PATH: tempDir(Object.fromEntries(files.map((file) => [file.split("/").pop(), fs.readFileSync(file)]))) });
  const authority = `${certificates}/ca.pem`;
  assertEnded(await box(sh("true"), { env: contextFor({ Host }, certificates) }), 0);
  for (const [env, pattern] of [
    [{ DOCKER_TLS_VERIFY: "" }, /without verified TLS/],
    [contextFor({ Host }), /context 'far' uses tcp:\/\/ without verified TLS/],
    [contextFor({ Host, SkipTLSVerify: true }, certificates), /without verified TLS/],
    [{ DOCKER_CERT_PATH: tempDir() }, /cannot read .*ca\.pem/],
    [{ DOCKER_CERT_PATH: tempDir({ "ca.pem": "text" }) }, /cannot read a PEM certificate/],
    [{ DOCKER_CERT_PATH: strangers }, /its certificate does not verify/],
    [{ DOCKER_HOST: `tcp://localhost:${tlsPort}` }, /its certificate does not verify/],
    [mixed(authority), /refuses a client certificate/],
    [mixed(authority, `${strangers}/cert.pem`, `${strangers}/key.pem`), /refuses a client certificate/],
    [mixed(authority, `${certificates}/cert.pem`, `${strangers}/key.pem`), /cannot use cert\.pem and key\.pem/],
    [{ DOCKER_HOST: `tcp://${await serve(t, (_, reply) => reply.end())}` }, /does not speak TLS/],
  ])
    assertEnded(await box(["ps"], { env: { ...tls(), ...env } }), 1, pattern);
});

test("a package is built over ssh, and its server is called", async (t) => {
  t.after(() => forget(/server-everything/));
  const env = { ...sshd.env(), ...buildSettings, MCP_BOX_NPM_REGISTRY: `http://${(await npmRegistry()).host}` };
  const source = "npm:@modelcontextprotocol/server-everything";
  await ends(0, ["build", source], env);
  assert.match((await ends(0, ["call", source, "echo", "message=far"], env)).stdout, /Echo: far/);
  await noContainers();
});

test("check, lock, and a lazy server behind the gateway", async (t) => {
  const env = sshd.env();
  await ends(0, ["check", "shell"], env);
  const spec = await specOf({ notes: { from: "sqlite", data: true, lazy: true } }, env);
  await ends(0, ["lock", "-f", spec], env);
  const client = await connect(t, sdks[0], ["serve", "-f", spec], { env });
  const { name } = (await client.listTools()).tools.find((tool) => tool.name.endsWith("list_tables"));
  assert(!(await client.callTool({ name, arguments: {} })).isError);
  await client.close();
  await noContainers();
});

test("a jump host and a running master are used, as the config says", async (t) => {
  const env = sshd.env("jumped");
  assertEnded(await bash("true", [], { env }), 0);
  await until("every ssh to end", () => sshd.clients().length === 0);

  const master = launch(`${env.PATH}/ssh`, ["-M", "-N", "-o", "RemoteCommand=none", "shared"]);
  t.after(() => master.kill());
  await until("the master", () => fs.existsSync(`${env.PATH}/master`));
  const before = sshd.logins();
  assert.equal((await bash("echo shared", [], { env: sshd.env("shared") })).stdout, "shared\n");
  assert.deepEqual([sshd.logins(), master.exitCode], [before, null]);
  await noContainers();
});

test("a named volume starts with the image's files, and they are the box's", async () => {
  const flags = ["--named-volume", "kept:/etc/apt", "--home"];
  const env = sshd.env();
  assertEnded(await bash("echo 1 >/etc/apt/apt.conf.d/mine && rm -r /etc/apt/trusted.gpg.d && echo 2 >~/mine", flags, { env }), 0);
  assert.equal((await bash("cat /etc/apt/apt.conf.d/mine ~/mine; ls -d /etc/apt/trusted*.d", flags, { env })).stdout, "1\n2\n");
});

test("a new volume whose files did not arrive is filled by the next start, and is then never removed", async (t) => {
  assertEnded(await bash("true"), 0); // so that the engine has our init
  const name = `new${randomBytes(4).toString("hex")}`;
  let isFull = true;
  function intercept({ method, url }, reply) {
    // The proxy would close the connection after this ping, and ssh's is used again.
    if (method === "HEAD" && url === "/_ping") return reply.writeHead(200, { "Content-Length": 0 }).end();
    return isFull && method === "PUT" && url.includes("/archive") && reply.writeHead(500).end('{"message":"no space left"}');
  }
  const env = sshd.env(`engine${(await proxyEngine(t, { intercept })).path}`);
  const run = (script) => bash(script, ["--named-volume", `${name}:/etc/apt`], { env });
  assert.match((await run("true")).stderr, /cannot prepare the volume .*no space left/);
  isFull = false;
  assertEnded(await run("test -d /etc/apt/apt.conf.d && echo 1 >/etc/apt/mine"), 0);
  isFull = true;
  assert.match((await run("true")).stderr, /cannot prepare the volume .*no space left/);
  isFull = false;
  assert.equal((await run("cat /etc/apt/mine")).stdout, "1\n");
});

test("many launches at once get past sshd's limit on logins", async (t) => {
  const strict = await startSshd(["MaxStartups 3"]);
  t.after(strict.stop);
  for (const result of await Promise.all(Array.from({ length: 8 }, () => bash("true", [], { env: strict.env() })))) assertEnded(result, 0);
  await noContainers();
});

test("an ssh that hangs ends with us", async (t) => {
  const link = await cuttableLink(t, sshd.port);
  link.cut();
  const child = start(["ps"], { env: ssh(link.port) });
  await until("ssh to start", () => sshd.clients().length > 0);
  child.kill("SIGKILL");
  await until("ssh to end", () => sshd.clients().length === 0, 3000);
});

test("two machines that differ only in their boot leave each other's boxes alone", async (t) => {
  const bootId = `${tempDir({ id: "5e1f7c0a-0000-4000-8000-000000000000\n" })}/id`;
  const script = `/bin/mount --bind ${bootId} /proc/sys/kernel/random/boot_id && exec "$@"`;
  const onClone = (args) => launch("/usr/bin/unshare", ["--mount", "/bin/sh", "-c", script, "sh", binary, ...args], { env: { ...sshd.env(), HOME: tempDir() } });
  const theirs = onClone(["run", "shell", "--", "sleep", "300"]);
  t.after(() => theirs.kill("SIGKILL"));
  const { Id, Image, Labels } = await runningContainer();
  // No process has this ID here, as may be so of any that lives on the clone.
  const space = Labels[OWNER].split(" ")[1];
  const owned = async (where) => (await api("POST", "/containers/create", { Image, Cmd: ["true"], Labels: { "mcp-box.id": "shell-000000", [OWNER]: `2147483647 ${where}` } })).json.Id;
  const [cloned, released] = [await owned(space), await owned(space.replace(/\/[^/]*$/, ""))];
  const left = async () => {
    const ids = (await containers()).map((one) => one.Id);
    return [Id, cloned, released].filter((id) => ids.includes(id));
  };

  assertEnded(await bash("true", [], { env: sshd.env() }), 0);
  await ends(0, ["prune"], sshd.env());
  await box(["stop", "shell"], { env: sshd.env() });
  await ends(0, ["stop", "--all"], sshd.env());
  assert.deepEqual(await left(), [Id, cloned, released]);
  assertEnded(await bash("true"), 0);
  assert.deepEqual(await left(), [Id, cloned]);
  assertEnded(await onClone(["prune"]).ended, 0);
  assert.deepEqual(await left(), [Id]);
  await ends(0, ["stop", Labels["mcp-box.id"]], sshd.env());
  await noContainers();
});

test("what another machine has just created is judged by the engine's clock", async (t) => {
  const behindS = 2 * 3600;
  const removals = [];
  const fresh = { Id: "ab", State: "created", Created: Math.floor(Date.now() / 1000) - behindS, Labels: { "mcp-box.id": "shell-000000", [OWNER]: "1 far" } };
  const { path } = await proxyEngine(t, {
    intercept({ method, url }, reply) {
      if (url.endsWith("/_ping")) return reply.writeHead(200, { "Api-Version": "1.41", Date: new Date(fresh.Created * 1000).toUTCString(), "Content-Length": 0 }).end();
      if (url.includes("/containers/json")) return reply.end(JSON.stringify([fresh, { ...fresh, Id: "cd", Created: fresh.Created - behindS }]));
      return method === "DELETE" && (removals.push(/containers\/(\w+)/.exec(url)?.[1]), reply.end());
    },
  });
  await ends(0, ["prune"], sshd.env(`engine${path}`));
  assert.deepEqual(removals.filter(Boolean), ["cd"]);
});

// The binary of `make dist`, on a host that has nothing else.
import assert from "node:assert/strict";
import fs from "node:fs";
import https from "node:https";
import { test } from "node:test";
import { tempDir } from "../lib/harness.js";
import { arch, must, root } from "../lib/images.js";

const dist = `${root}/build/dist/mcp-box`;
const CRASH = "__attribute__((constructor)) static void crash(void) { __builtin_trap(); }\n";

/** Runs the binary in a root folder that holds only it, `files`, /dev, /proc and the engine's socket. */
function alone(host, args, env) {
  for (const folder of ["dev", "proc", "var/run"]) fs.mkdirSync(`${host}/${folder}`, { recursive: true });
  fs.writeFileSync(`${host}/var/run/docker.sock`, "");
  fs.copyFileSync(dist, `${host}/mcp-box`);
  const enter = `mount --rbind /dev dev && mount -t proc proc proc &&
    mount --bind "\${DOCKER_HOST#unix://}" var/run/docker.sock && exec env -i $SETTINGS "$(command -v chroot)" . /mcp-box "$@"`;
  return must("unshare", ["--mount", "sh", "-c", enter, "sh", ...args], { cwd: host, env: { SETTINGS: env } });
}

const sum = ["call", "shell", "run_command", '{"command": "echo $((6 * 7))"}'];

test("copied alone to a host with only Docker, it runs a server", async () => {
  assert.match(await alone(tempDir(), sum, "HOME=/home/me"), /42/);
});

test("it finds the home folder without loading the host's name service modules", async () => {
  const host = tempDir({
    "etc/passwd": "root:x:0:0::/from-passwd:/bin/sh\n",
    "etc/nsswitch.conf": "passwd: foreign files\n",
    "lib/foreign.c": CRASH,
  });
  await must("cc", ["-shared", "-nostdlib", "-o", "libnss_foreign.so.2", "foreign.c"], { cwd: `${host}/lib` });
  assert.match(await alone(host, sum, ""), /42/);
  assert(fs.existsSync(`${host}/from-passwd/.cache/mcp-box`));
});

/** A host whose /etc/hosts has git.test, and a server there that speaks only TLS 1.3 and wants Kerberos. */
async function hostWithServer(t, files = {}) {
  const host = tempDir({ "etc/hosts": "127.0.0.1 git.test\n", "etc/pki/tls/certs/keep": "", "tmp/keep": "", ...files });
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=git.test -addext subjectAltName=DNS:git.test";
  await must("openssl", [...request.split(" "), "-keyout", "key", "-out", "cert"], { cwd: host });
  const asked = [];
  const options = { key: fs.readFileSync(`${host}/key`), cert: fs.readFileSync(`${host}/cert`), minVersion: "TLSv1.3" };
  const server = https.createServer(options, ({ url, socket }, reply) => {
    asked.push(`${socket.getProtocol()} ${url}`);
    reply.writeHead(401, { "WWW-Authenticate": "Negotiate" }).end();
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  t.after(() => server.close());
  const { port } = server.address();
  const build = (address, settings = "") => alone(host, ["build", `git:${address}/server.git`], `HOME=/home/me ${settings}`);
  return { host, asked, port, build };
}

const SYSTEM_BUNDLE = "etc/pki/tls/certs/ca-bundle.crt";
const WANTS_LOGIN = /cannot clone the repository: .*wants a login/;

test("it resolves a name, finds the host's CA bundle and speaks TLS 1.3; it refuses Kerberos and SSH in words", async (t) => {
  const { host, asked, port, build } = await hostWithServer(t);
  await assert.rejects(build(`https://git.test:${port}`), /certificate/);
  fs.copyFileSync(`${host}/cert`, `${host}/${SYSTEM_BUNDLE}`);
  // libgit2 sometimes replaces its own error with one from closing the connection.
  await assert.rejects(build(`https://127.0.0.1:${port}`), /hostname does not match|SSL error/);
  assert.deepEqual(asked, []);
  await assert.rejects(build(`https://git.test:${port}`), WANTS_LOGIN);
  assert.match(asked[0], /^TLSv1\.3 \/server\.git\/info\/refs/);
  await assert.rejects(build(`ssh://git@git.test:${port}`), /has no SSH; clone the repository with git/);
});

test("MCP_BOX_CA_BUNDLE adds to the host's bundle", async (t) => {
  const [own, other] = [await hostWithServer(t), await hostWithServer(t)];
  fs.copyFileSync(`${own.host}/cert`, `${own.host}/${SYSTEM_BUNDLE}`);
  fs.copyFileSync(`${other.host}/cert`, `${own.host}/added.pem`);
  for (const { port, asked } of [own, other]) {
    await assert.rejects(own.build(`https://git.test:${port}`, "MCP_BOX_CA_BUNDLE=/added.pem"), WANTS_LOGIN);
    assert.notDeepEqual(asked, []);
  }
});

test("it does not read the host's OpenSSL settings, which could have it load a library", async (t) => {
  const settings = "openssl_conf = init\n[init]\nproviders = list\n[list]\nlegacy = legacy\n[legacy]\nmodule = /lib/foreign.so\nactivate = 1\n";
  const { host, asked, port, build } = await hostWithServer(t, { "openssl.cnf": settings, "lib/foreign.c": CRASH });
  await must("cc", ["-shared", "-nostdlib", "-o", "foreign.so", "foreign.c"], { cwd: `${host}/lib` });
  fs.copyFileSync(`${host}/cert`, `${host}/${SYSTEM_BUNDLE}`);
  await assert.rejects(build(`https://git.test:${port}`, "OPENSSL_CONF=/openssl.cnf"), WANTS_LOGIN);
  assert.notDeepEqual(asked, []);
});

test("it is under 12 MiB", () => assert(fs.statSync(dist).size < 12 << 20));

test("the release script links it again with a release's pins", async () => {
  const reference = `registry.test/shell@sha256:${"7".repeat(64)}`;
  const folder = tempDir({ "pins.json": JSON.stringify({ version: 1, images: { shell: { recipe: "0", reference } } }) });
  await must(`${root}/scripts/release`, ["binary", folder, `${folder}/pins.json`]);
  assert(fs.readFileSync(`${folder}/mcp-box-linux-${arch}`).includes(reference));
});

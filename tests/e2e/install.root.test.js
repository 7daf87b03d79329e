// `make install`, and the binary of `make dist` on a host that has nothing else.
import assert from "node:assert/strict";
import fs from "node:fs";
import https from "node:https";
import { test } from "node:test";
import { box, tempDir } from "./lib/harness.js";
import { must, root } from "./lib/images.js";

const dist = `${root}/build/dist/mcp-box`;

test("make install and uninstall honour PREFIX and DESTDIR", async () => {
  const stage = `${tempDir()}/with space`;
  const make = (target) => must("make", ["-C", root, target, "PREFIX=/opt/box", `DESTDIR=${stage}`]);
  await make("install");
  assert.deepEqual(fs.readdirSync(stage), ["opt"]);
  assert.equal(await must(`${stage}/opt/box/bin/mcp-box`, ["version"]), (await box(["version"])).stdout);
  for (const file of ["man/man1/mcp-box.1", "bash-completion/completions/mcp-box", "zsh/site-functions/_mcp-box",
    "fish/vendor_completions.d/mcp-box.fish"])
    assert.match(fs.readFileSync(`${stage}/opt/box/share/${file}`, "utf8"), /SYNOPSIS|__complete/);
  await make("uninstall");
  assert.equal(await must("find", [stage, "!", "-type", "d"]), "");
});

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
    "lib/foreign.c": "__attribute__((constructor)) static void crash(void) { __builtin_trap(); }\n",
  });
  await must("cc", ["-shared", "-nostdlib", "-o", "libnss_foreign.so.2", "foreign.c"], { cwd: `${host}/lib` });
  assert.match(await alone(host, sum, ""), /42/);
  assert(fs.existsSync(`${host}/from-passwd/.cache/mcp-box`));
});

test("it resolves a name and finds the host's CA bundle; it refuses Kerberos and SSH in words", async (t) => {
  const host = tempDir({ "etc/hosts": "127.0.0.1 git.test\n", "etc/pki/tls/certs/keep": "", "tmp/keep": "" });
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=git.test -addext subjectAltName=DNS:git.test";
  await must("openssl", [...request.split(" "), "-keyout", "key", "-out", "cert"], { cwd: host });
  const asked = [];
  const identity = { key: fs.readFileSync(`${host}/key`), cert: fs.readFileSync(`${host}/cert`) };
  const server = https.createServer(identity, ({ url }, reply) => {
    asked.push(url);
    reply.writeHead(401, { "WWW-Authenticate": "Negotiate" }).end();
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  t.after(() => server.close());
  const place = `git.test:${server.address().port}/server.git`;
  const build = (address) => alone(host, ["build", `git:${address}`], "HOME=/home/me");

  await assert.rejects(build(`https://${place}`), /certificate/);
  assert.deepEqual(asked, []);
  fs.copyFileSync(`${host}/cert`, `${host}/etc/pki/tls/certs/ca-bundle.crt`);
  await assert.rejects(build(`https://${place}`), /cannot clone the repository: .*wants a login/);
  assert.match(asked[0], /^\/server\.git\/info\/refs/);
  await assert.rejects(build(`ssh://git@${place}`), /has no SSH; clone the repository with git/);
});

test("it is under 8 MiB", () => assert(fs.statSync(dist).size < 8 << 20));

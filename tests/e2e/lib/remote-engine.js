// A real sshd on loopback in front of the shared engine, and what a dockerd needs to serve TLS.
import { createHash } from "node:crypto";
import fs from "node:fs";
import net from "node:net";
import { socketPath } from "./engine.js";
import { tempDir } from "./harness.js";
import { must, startDaemon } from "./images.js";
import { findProgram } from "./projects.js";
import { freePort } from "./remote.js";

/** What the server runs for each of these keys, in place of the command that is asked for. */
const forcedCommands = {
  "no-docker": "PATH=/nowhere; $SSH_ORIGINAL_COMMAND",
  "no-permission": "HOME=/nowhere setpriv --reuid 12345 --regid 12345 --clear-groups $SSH_ORIGINAL_COMMAND",
  chatty: "echo Welcome; $SSH_ORIGINAL_COMMAND",
};

/**
 * The client's config has a host for each of those keys, and "engine", "unknown", "changed",
 * "refused", "jumped" and "shared". ssh finds its config by the user database and not by HOME, so `env` has a PATH whose
 * `ssh` names that file.
 */
export async function startSshd(settings = []) {
  const dir = tempDir();
  const port = await freePort();
  const keys = ["host", "engine", "refused", ...Object.keys(forcedCommands)];
  await Promise.all(keys.map((name) => must("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", `${dir}/${name}`])));
  const publicKey = (name) => fs.readFileSync(`${dir}/${name}.pub`, "utf8").trim();
  const write = (name, lines, mode) => fs.writeFileSync(`${dir}/${name}`, `${lines.join("\n")}\n`, { mode });

  const forced = Object.entries(forcedCommands).map(([name, command]) => `command="${command}" ${publicKey(name)}`);
  write("authorized", [publicKey("engine"), ...forced]);
  write("sshd_config", [
    ...[`ListenAddress 127.0.0.1:${port}`, `HostKey ${dir}/host`, `AuthorizedKeysFile ${dir}/authorized`],
    ...["PidFile none", "StrictModes no", "UsePAM no", "PermitRootLogin yes", ...settings],
    `SetEnv DOCKER_HOST=unix://${socketPath} HOME=${dir} "PATH=${process.env.PATH}"`,
  ]);
  write("known_hosts", [`usual ${publicKey("host")}`, `changed ${publicKey("refused")}`]);
  write("config", [
    ...["unknown", "changed"].map((name) => `Host ${name}\n HostKeyAlias ${name}`),
    ...["refused", ...Object.keys(forcedCommands)].map((name) => `Host ${name}\n IdentityFile ${dir}/${name}`),
    `Host jumped\n ProxyJump hop\nHost hop\n RemoteCommand none\n PermitLocalCommand no`,
    `Host shared\n ControlPath ${dir}/master`,
    `Host engine unknown changed jumped hop shared\n IdentityFile ${dir}/engine`,
    `Host *\n HostName 127.0.0.1\n Port ${port}\n HostKeyAlias usual\n UserKnownHostsFile ${dir}/known_hosts`,
    " IdentitiesOnly yes\n KexAlgorithms curve25519-sha256",
    // Each of these would spoil the stream, if mcp-box let it stand.
    " RequestTTY force\n RemoteCommand false\n PermitLocalCommand yes\n LocalCommand echo hello\n LogLevel QUIET",
  ]);
  const ssh = findProgram("ssh");
  write("ssh", ["#!/bin/sh", `exec ${ssh} -F ${dir}/config "$@"`], 0o755);

  fs.mkdirSync("/run/sshd", { recursive: true });
  const isReady = (child) => child.errors.includes("Server listening");
  const { child, stop } = await startDaemon("/usr/sbin/sshd", ["-D", "-e", "-f", `${dir}/sshd_config`], isReady);
  return {
    port,
    stop,
    env: (host = "engine") => ({ DOCKER_HOST: `ssh://${host}`, PATH: dir }),
    logins: () => child.errors.match(/Accepted publickey/g)?.length ?? 0,
    /** The processes that have this client's config, or the script that watches one, in their words. */
    clients: () => fs.readdirSync("/proc").filter((pid) => /^\d+$/.test(pid) && /dial-stdio/.test(wordsOf(pid)) && wordsOf(pid).includes(dir)),
  };
}

function wordsOf(pid) {
  try {
    return fs.readFileSync(`/proc/${pid}/cmdline`, "utf8");
  } catch {
    return "";
  }
}

/** A folder with a new authority's ca.pem, a client's cert.pem and key.pem, and server.pem and server-key.pem for 127.0.0.1. */
export async function makeCertificates() {
  const cwd = tempDir();
  const make = (name, certificate, key, ...more) =>
    must("openssl", ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", `/CN=${name}`, "-out", certificate, "-keyout", key, ...more], { cwd });
  const signed = ["-CA", "ca.pem", "-CAkey", "ca-key.pem", "-addext", "basicConstraints=CA:FALSE"];
  await make("authority", "ca.pem", "ca-key.pem");
  await make("client", "cert.pem", "key.pem", ...signed);
  await make("server", "server.pem", "server-key.pem", ...signed, "-addext", "subjectAltName=IP:127.0.0.1");
  return cwd;
}

/** The variables that choose a Docker context for `endpoint`, which has the TLS files in `certificates`. */
export function contextFor(endpoint, certificates) {
  const id = createHash("sha256").update("far").digest("hex");
  const DOCKER_CONFIG = tempDir({ [`contexts/meta/${id}/meta.json`]: JSON.stringify({ Endpoints: { docker: endpoint } }) });
  if (certificates) fs.cpSync(certificates, `${DOCKER_CONFIG}/contexts/tls/${id}/docker`, { recursive: true });
  return { DOCKER_HOST: "", DOCKER_CONTEXT: "far", DOCKER_CONFIG };
}

/** Forwards a port of loopback for the length of test `t`. After `cut`, nothing passes, not even a close. */
export async function cuttableLink(t, port) {
  const sockets = [];
  let isCut = false;
  const server = net.createServer({ allowHalfOpen: true }, (near) => {
    sockets.push(near.on("error", () => {}));
    if (isCut) return;
    const far = net.connect({ port, host: "127.0.0.1", allowHalfOpen: true }).on("error", () => {});
    sockets.push(far);
    near.on("close", () => isCut || far.destroy());
    near.pipe(far).pipe(near);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  t.after(() => (server.close(), sockets.forEach((socket) => socket.destroy())));
  return {
    port: server.address().port,
    connections: () => sockets.filter((socket) => !socket.destroyed).length / 2,
    cut() {
      isCut = true;
      for (const socket of sockets) socket.unpipe().pause();
    },
  };
}

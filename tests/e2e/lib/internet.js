// A small internet inside the sealed namespace: a resolver and origin servers, all on its loopback
// device. Needs root.
import assert from "node:assert/strict";
import dgram from "node:dgram";
import fs from "node:fs";
import http from "node:http";
import https from "node:https";
import { tempDir } from "./harness.js";
import { must } from "./images.js";

/** Counts as public. It is given to the loopback device, and is from a block set aside as a sink. */
export const PUBLIC = "192.31.196.77";
const RESOLVER = "127.0.0.53";

async function startResolver(addresses, asked) {
  const socket = dgram.createSocket("udp4", (query, from) => {
    const labels = [];
    let at = 12;
    for (; query[at] > 0; at += query[at] + 1) labels.push(query.toString("latin1", at + 1, at + 1 + query[at]));
    const name = labels.join(".");
    asked.push(name);
    const address = query.readUInt16BE(at + 1) === 1 && addresses[name];
    const header = Buffer.from([query[0], query[1], 0x85, addresses[name] ? 0x80 : 0x83, 0, 1, 0, address ? 1 : 0, 0, 0, 0, 0]);
    const record = address ? [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 0, 0, 4, ...address.split(".").map(Number)] : [];
    socket.send(Buffer.concat([header, query.subarray(12, at + 5), Buffer.from(record)]), from.port, from.address);
  });
  await new Promise((resolve) => socket.bind(53, RESOLVER, resolve));
  return socket;
}

/** `addresses` maps names to addresses, and may be changed later. `respond` serves ports 80 and 443. */
export async function startInternet(addresses, respond) {
  assert.equal(await must("ip", ["route", "show", "default"]), "", "these tests run only in a sealed namespace");
  const dir = tempDir({ "resolv.conf": `nameserver ${RESOLVER}\n` });
  const names = "subjectAltName=DNS:*.site.test,DNS:site.test,DNS:other.test";
  await must("openssl", ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=test", "-addext", names, "-keyout", "key.pem", "-out", "ca.pem"], { cwd: dir });
  await must("ip", ["address", "replace", `${PUBLIC}/32`, "dev", "lo"]);
  await must("mount", ["--bind", `${dir}/resolv.conf`, "/etc/resolv.conf"]);

  const asked = [];
  const servers = [await startResolver(addresses, asked)];
  /** Has `server` listen until the end. */
  async function listen(server, port, address = PUBLIC) {
    servers.push(server);
    await new Promise((resolve) => server.listen({ port, host: address, backlog: 1024 }, resolve));
    return server.address().port;
  }
  await listen(http.createServer(respond), 80);
  await listen(https.createServer({ key: fs.readFileSync(`${dir}/key.pem`), cert: fs.readFileSync(`${dir}/ca.pem`) }, respond), 443);

  async function stop() {
    for (const server of servers) server.close(), server.closeAllConnections?.();
    await must("umount", ["/etc/resolv.conf"]);
    await must("ip", ["address", "delete", `${PUBLIC}/32`, "dev", "lo"]);
  }
  return { asked, listen, stop, env: { MCP_BOX_CA_BUNDLE: `${dir}/ca.pem` } };
}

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

const TYPES = { 1: "A", 16: "TXT", 33: "SRV" };
const counted = (text) => [text.length, ...Buffer.from(text)];
const recordData = {
  A: (address) => address.split(".").map(Number),
  TXT: counted,
  SRV: ({ name, port }) => [0, 0, 0, 0, port >> 8, port & 255, ...name.split(".").flatMap(counted), 0],
};

async function startResolver(addresses, asked) {
  const socket = dgram.createSocket("udp4", (query, from) => {
    const labels = [];
    let at = 12;
    for (; query[at] > 0; at += query[at] + 1) labels.push(query.toString("latin1", at + 1, at + 1 + query[at]));
    const name = labels.join(".");
    asked.push(name);
    const type = query.readUInt16BE(at + 1);
    const known = typeof addresses[name] === "string" ? { A: [addresses[name]] } : addresses[name];
    const records = (known?.[TYPES[type]] ?? []).map((value) => {
      const data = recordData[TYPES[type]](value);
      return Buffer.from([0xc0, 12, 0, type, 0, 1, 0, 0, 0, 0, 0, data.length, ...data]);
    });
    const header = Buffer.from([query[0], query[1], 0x85, known ? 0x80 : 0x83, 0, 1, 0, records.length, 0, 0, 0, 0]);
    socket.send(Buffer.concat([header, query.subarray(12, at + 5), ...records]), from.port, from.address);
  });
  await new Promise((resolve) => socket.bind(53, RESOLVER, resolve));
  return socket;
}

/** `addresses` maps each name to an address or to { A, TXT, SRV } lists, and may be changed later. `respond` serves ports 80 and 443,
 * with a certificate for `certified`. */
export async function startInternet(addresses, respond, certified = ["*.site.test", "site.test", "other.test"]) {
  assert.equal(await must("ip", ["route", "show", "default"]), "", "these tests run only in a sealed namespace");
  const dir = tempDir({ "resolv.conf": `nameserver ${RESOLVER}\n` });
  const names = `subjectAltName=${certified.map((name) => `DNS:${name}`)}`;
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
  const secure = https.createServer({ key: fs.readFileSync(`${dir}/key.pem`), cert: fs.readFileSync(`${dir}/ca.pem`) }, respond);
  await listen(secure, 443);

  async function stop() {
    for (const server of servers) server.close(), server.closeAllConnections?.();
    await must("umount", ["/etc/resolv.conf"]);
    await must("ip", ["address", "delete", `${PUBLIC}/32`, "dev", "lo"]);
  }
  return { asked, listen, secure, stop, env: { MCP_BOX_CA_BUNDLE: `${dir}/ca.pem` } };
}

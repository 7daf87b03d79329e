// Starts `--http`, and talks to it with and without an SDK.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import net from "node:net";
import { StreamableHTTPClientTransport as Transport2 } from "@modelcontextprotocol/client";
import { StreamableHTTPClientTransport as Transport1 } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { modernMeta, sdks } from "./clients.js";
import { start, tempDir, until } from "./harness.js";

const script = fs.readFileSync(new URL("../fixtures/conformance-server.cjs", import.meta.url));
/** An entry for servers.yaml. */
export const fixtureEntry = {
  from: "filesystem",
  command: ["node", "/fixture/server.cjs"],
  mounts: [`${tempDir({ "server.cjs": script })}:/fixture`],
};

/** Runs `mcp-box ARGS --http 0` until the end of test `t`. */
export async function endpoint(t, args, options) {
  const child = start([...args, "--http", "0"], { stdio: ["ignore", "pipe", "pipe"], ...options });
  t.after(() => (child.kill(), child.ended));
  const url = await until("the endpoint to listen", () => {
    assert.equal(child.exitCode, null, child.errors);
    return /listening at (\S+)\n/.exec(child.errors)?.[1];
  });
  return { child, url, port: Number(new URL(url).port) };
}

/** Connects one of `sdks` for the length of test `t`. */
export async function connect(t, sdk, url, headers, capabilities) {
  const client = new sdk.Client({ name: "e2e", version: "1" }, { ...sdk.options, capabilities });
  const Transport = sdk === sdks[0] ? Transport1 : Transport2;
  t.after(() => client.close());
  await client.connect(new Transport(new URL(url), { requestInit: { headers } }));
  return client;
}

/** A certificate for that name and its key, as a Kubernetes Secret names them. `issuer` is openssl's -CA and -CAkey. */
export function makeCertificate(name, issuer = []) {
  const dir = tempDir();
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "tls.key"];
  const subject = ["-subj", "/CN=test", "-addext", `subjectAltName=DNS:${name}`];
  execFileSync("openssl", ["req", "-x509", ...key, ...subject, ...issuer, "-out", "tls.crt"], { cwd: dir, stdio: "ignore" });
  return Object.fromEntries(["tls.crt", "tls.key"].map((file) => [file, fs.readFileSync(`${dir}/${file}`, "utf8")]));
}

export const dial = (port) => net.connect(port, "127.0.0.1");

/** Sends bytes, and gives all that comes back until the endpoint closes the connection. */
export async function exchange(socket, bytes) {
  let received = "";
  socket.on("data", (chunk) => (received += chunk)).on("error", () => {});
  socket.write(bytes);
  await new Promise((resolve) => socket.on("close", resolve));
  return received;
}

export const statusesOf = (received) => [...received.matchAll(/HTTP\/1\.1 (\d+)/g)].map((match) => Number(match[1]));

export const bearer = (token) => ({ authorization: `Bearer ${token}` });

export function post(url, message, headers = {}, signal = undefined) {
  return fetch(url, {
    method: "POST",
    headers: { "content-type": "application/json", accept: "application/json, text/event-stream", ...headers },
    body: typeof message === "string" ? message : JSON.stringify({ jsonrpc: "2.0", ...message }),
    signal,
  });
}

/** Every message of an answer, whether that is JSON or a stream. */
export async function messagesOf(response) {
  const body = await response.text();
  if (response.headers.get("content-type") !== "text/event-stream") return [JSON.parse(body)];
  return [...body.matchAll(/^data: (.*)$/gm)].map((match) => JSON.parse(match[1]));
}

export const initialize = {
  id: 0,
  method: "initialize",
  params: { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "test", version: "1" } },
};

/** Opens a legacy session, and returns the headers for its later requests. */
export async function openSession(url, headers = {}) {
  const response = await post(url, initialize, headers);
  const [answer] = await messagesOf(response);
  assert(answer.result, JSON.stringify(answer));
  const session = { ...headers, "mcp-session-id": response.headers.get("mcp-session-id") };
  assert.equal((await post(url, { method: "notifications/initialized" }, session)).status, 202);
  return session;
}

/** A request in the sessionless era, always with the id 1. */
export function postModern(url, method, params, { headers, meta, signal } = {}) {
  const _meta = { ...modernMeta, ...meta };
  const mirrored = { "mcp-protocol-version": "2026-07-28", "mcp-method": method, ...(params.name && { "mcp-name": params.name }) };
  return post(url, { id: 1, method, params: { ...params, _meta } }, { ...mirrored, ...headers }, signal);
}

export const callModern = (url, name, args, options) => postModern(url, "tools/call", { name, arguments: args }, options);

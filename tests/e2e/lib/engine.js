// The engine as the tests see it, and a proxy in front of it for faults that it will not make.
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import { buffer } from "node:stream/consumers";
import { engineName, hasLimits, isRootless, tempDir, until } from "./harness.js";

export const socketPath = process.env.DOCKER_HOST.slice("unix://".length);

export const isPodman = engineName.startsWith("podman");
export const isGvisor = engineName === "docker-gvisor";
/** The options of a test that needs cgroups. */
export const withLimits = { skip: !hasLimits && "this rootless engine is delegated no cgroup controller" };
/** The options of a test that needs the engine's own network. */
export const withBridge = {
  skip:
    (isRootless && isPodman && !isWritable("/dev/net/tun") && "rootless Podman's network needs /dev/net/tun") ||
    (isGvisor && "this gVisor runs only with --network=none"),
};
/** The options of a test of what Docker's classic builder lacks. */
export const withClassicBuilder = { skip: isPodman && "Podman's builder knows BuildKit's syntax" };

function isWritable(path) {
  try {
    fs.accessSync(path, fs.constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** Sends one request to the engine at `socket`. Resolves to { status, text }. */
export function askEngine(socket, method, path, body, headers = {}) {
  return new Promise((resolve, reject) => {
    const request = http.request({ socketPath: socket, method, path, headers, agent: false }, (response) =>
      buffer(response).then((bytes) => resolve({ status: response.statusCode, text: bytes.toString() }), reject),
    );
    request.on("error", reject).end(body);
  });
}

/** Asks the shared engine, in JSON. */
export async function api(method, path, body) {
  const { status, text } = await askEngine(socketPath, method, path, body && JSON.stringify(body), { "content-type": "application/json" });
  return { status, text, json: /^[[{]/.test(text) ? JSON.parse(text) : undefined };
}

export const containers = async () => (await api("GET", "/containers/json?all=1")).json;
export const noContainers = () => until("every container to go", async () => (await containers()).length === 0);
export const runningContainer = () =>
  until("a running container", async () => (await containers()).find((one) => one.State === "running"));

/**
 * Forwards to the real engine for the length of test `t`.
 * `intercept(request, response)` may answer instead, and then returns true; `create` edits a box's
 * create request; `splice(client, engine)` replaces the plain piping of an attach stream, which
 * boxes are then told to keep to.
 */
export async function proxyEngine(t, { intercept, create, splice } = {}) {
  const path = `${tempDir()}/proxy.sock`;
  const sockets = new Set();
  const server = http.createServer(async (request, response) => {
    let body = await buffer(request);
    if (await intercept?.(request, response)) return;
    if (create && request.url.includes("/containers/create") && JSON.parse(body).OpenStdin) {
      const config = JSON.parse(body);
      create(config, config.HostConfig);
      body = Buffer.from(JSON.stringify(config));
    }
    const headers = { ...request.headers, "content-length": body.length };
    const onward = http.request({ socketPath, method: request.method, path: request.url, headers, agent: false });
    onward.on("response", (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers)));
    onward.on("error", () => response.destroy()).end(body);
  });
  server.on("connection", (socket) => sockets.add(socket.on("error", () => {})));
  server.on("upgrade", (request, client) => {
    const { url: path, headers } = request;
    const onward = http.request({ socketPath, method: "POST", path, headers, agent: false });
    onward.on("response", async (reply) => client.end(`HTTP/1.1 ${reply.statusCode} Refused\r\n\r\n${await buffer(reply)}`));
    onward.end().on("upgrade", (_, engine) => {
      sockets.add(engine.on("error", () => {}));
      client.write("HTTP/1.1 101 UPGRADED\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n\r\n");
      client.on("close", () => engine.destroy());
      if (splice) splice(client, engine);
      else client.pipe(engine).pipe(client);
    });
  });
  await new Promise((resolve) => server.listen(path, resolve));
  const die = () => (server.close(), sockets.forEach((socket) => socket.destroy()));
  t.after(die);
  return { path, env: { DOCKER_HOST: `unix://${path}`, ...(splice && { MCP_BOX_DIRECT_SOCKET: "false" }) }, die };
}

/** Bytes as the engine sends a container's stdout (1) or stderr (2). */
export function multiplexed(stream, payload) {
  const header = Buffer.from([stream, 0, 0, 0, 0, 0, 0, 0]);
  header.writeUInt32BE(payload.length, 4);
  return Buffer.concat([header, payload]);
}

/** Calls `take(stream, payload)` for each such piece that comes from `engine`. */
export function demultiplex(engine, take) {
  let held = Buffer.alloc(0);
  engine.on("data", (bytes) => {
    held = Buffer.concat([held, bytes]);
    for (let end; held.length >= 8 && held.length >= (end = 8 + held.readUInt32BE(4)); held = held.subarray(end))
      take(held[0], held.subarray(8, end));
  });
}

/** A socket that accepts connections, for the length of test `t`. */
export async function listenAt(t, path, onConnection = (socket) => socket.destroy()) {
  const server = net.createServer(onConnection);
  await new Promise((resolve) => server.listen(path, resolve));
  t.after(() => server.close());
}

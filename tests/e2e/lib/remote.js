// Remote MCP servers on loopback: the `everything` server, and a mock that misbehaves on demand.
import { spawn } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import readline from "node:readline";
import { text as bodyOf } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { start, until } from "./harness.js";

/** Proves that a remote server needs no engine. */
export const noEngine = { DOCKER_HOST: "unix:///nonexistent" };

/** Has `server` listen for the length of test `t`, and returns its origin. */
export async function listen(t, server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => (server.close(), server.closeAllConnections?.()));
  return `http://127.0.0.1:${server.address().port}`;
}

export async function freePort() {
  const server = net.createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** `transport` is "streamableHttp" or "sse". Returns the URL. */
export async function startEverything(t, transport) {
  const script = fileURLToPath(import.meta.resolve("@modelcontextprotocol/server-everything/dist/index.js"));
  const port = await freePort();
  const child = spawn(process.execPath, [script, transport], { env: { PORT: port }, stdio: ["ignore", "ignore", "pipe"] });
  t.after(() => child.kill("SIGKILL"));
  let said = "";
  child.stderr.on("data", (text) => (said += text));
  await until("the everything server", () => said.includes(`port ${port}`));
  return `http://localhost:${port}/${transport === "sse" ? "sse" : "mcp"}`;
}

export const sendJson = (response, value, status = 200, headers = {}) =>
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(value, null, 2));
export const openStream = (response) => (response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders(), response);
export const event = (message, id) => `${id ? `id: ${id}\r\n` : ""}data: ${JSON.stringify({ jsonrpc: "2.0", ...message })}\r\n\r\n`;
export const text = (words) => ({ content: [{ type: "text", text: words }] });

/**
 * A legacy server with sessions. `intercept` sees each request first, and returns true to take it.
 * Its tool `echo` answers with the request's headers. `seen` lists { verb, method, headers, message }.
 */
export function mockServer(intercept = () => false) {
  const mock = { seen: [], sessions: new Set(), opened: 0, tools: [{ name: "echo", inputSchema: { type: "object" } }] };
  mock.count = (method) => mock.seen.filter((seen) => seen.method === method).length;
  mock.handle = async (request, response) => {
    const body = await bodyOf(request);
    const message = request.headers["content-type"] === "application/json" ? JSON.parse(body) : {};
    const seen = { verb: request.method, url: request.url, method: message.method, headers: request.headers, message, body };
    const answer = (result, headers) => sendJson(response, { jsonrpc: "2.0", id: message.id, result }, 200, headers);
    mock.seen.push(seen);
    if (await intercept({ ...seen, response, answer })) return;
    if (message.method === "initialize") {
      const session = `session-${++mock.opened}`;
      mock.sessions.add(session);
      const capabilities = { tools: { listChanged: true }, resources: { subscribe: true } };
      return answer({ protocolVersion: "2025-06-18", capabilities, serverInfo: { name: "mock", version: "1" } }, { "mcp-session-id": session });
    }
    if (!mock.sessions.has(request.headers["mcp-session-id"])) return response.writeHead(request.headers["mcp-session-id"] ? 404 : 400).end();
    if (request.method !== "POST") return response.writeHead(405).end();
    if (message.id === undefined || !message.method) return response.writeHead(202).end();
    if (message.method === "tools/list") return answer({ tools: mock.tools });
    answer(message.method === "tools/call" ? text(JSON.stringify(request.headers)) : {});
  };
  return mock;
}

export async function startMock(t, intercept) {
  const mock = mockServer(intercept);
  mock.origin = await listen(t, http.createServer(mock.handle));
  mock.url = `${mock.origin}/mcp`;
  return mock;
}

/** A client that writes its own messages to `mcp-box ARGS`. `heard` has all that came back; `onRequest` may be set. */
export function rawClient(t, args, env) {
  const child = start(args, { env: { ...noEngine, ...env }, collect: false });
  t.after(() => child.kill("SIGKILL"));
  const client = { child, heard: [] };
  let lastId = 0;
  readline.createInterface(child.stdout).on("line", (line) => {
    const message = JSON.parse(line);
    client.heard.push(message);
    if (message.method && "id" in message) client.onRequest?.(message);
  });
  client.send = (message) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
  client.ask = (method, params, id = ++lastId) => {
    client.send({ id, method, params });
    return until(`the answer to ${method}`, () => client.heard.find((message) => message.id === id && !message.method));
  };
  client.call = (name, args = {}) => client.ask("tools/call", { name, arguments: args });
  client.open = async () => {
    const answer = await client.ask("initialize", { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "e2e", version: "1" } });
    if (answer.result) client.send({ method: "notifications/initialized" });
    return answer;
  };
  client.close = () => (child.stdin.end(), child.ended);
  return client;
}

// The official TypeScript clients, each connected to `mcp-box ARGS`.
import { Client as Client2 } from "@modelcontextprotocol/client";
import { StdioClientTransport as Transport2 } from "@modelcontextprotocol/client/stdio";
import { Client as Client1 } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as Transport1 } from "@modelcontextprotocol/sdk/client/stdio.js";
import { binary, environment } from "./harness.js";

export const sdks = [
  { name: "SDK 1.x", Client: Client1, Transport: Transport1, options: {} },
  {
    name: "SDK 2.x auto",
    Client: Client2,
    Transport: Transport2,
    options: { versionNegotiation: { mode: "auto" } },
  },
];

/** The `_meta` that every request of the sessionless era has. */
export const modernMeta = {
  "io.modelcontextprotocol/protocolVersion": "2026-07-28",
  "io.modelcontextprotocol/clientCapabilities": {},
};

/** Connects for the length of test `t`. `prepare` sees the client before it connects. */
export async function connect(t, sdk, args, { command = binary, cwd = "/", env, capabilities, prepare } = {}) {
  const client = new sdk.Client({ name: "e2e", version: "1" }, { ...sdk.options, capabilities });
  prepare?.(client);
  t.after(() => client.close());
  await client.connect(new sdk.Transport({ command, args, cwd, env: environment(env) }));
  return client;
}

/** All the text of a tool result. */
export const textOf = (result) => result.content.map((part) => part.text ?? "").join("");

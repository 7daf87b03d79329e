// What the conformance suite runs as "the client": a plain stdio client of `mcp-box run URL`, and a
// person who runs `mcp-box login` when told to. All HTTP and all OAuth are mcp-box's own.
import { login } from "../../e2e/lib/login.js";
import { rawClient } from "../../e2e/lib/remote.js";

const url = process.argv.at(-1);
const scenario = process.env.MCP_CONFORMANCE_SCENARIO;
const revision = process.env.MCP_CONFORMANCE_PROTOCOL_VERSION;
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const isModern = revision >= "2026";
const LOGINS_MAX = 3;

const client = rawClient({ after: (end) => process.on("exit", end) }, ["run", url]);
client.child.stderr.pipe(process.stderr);
const capabilities = { elicitation: {}, sampling: {}, roots: {} };
const clientInfo = { name: "driver", version: "1" };
const _meta = {
  "io.modelcontextprotocol/protocolVersion": revision,
  "io.modelcontextprotocol/clientCapabilities": capabilities,
  "io.modelcontextprotocol/clientInfo": clientInfo,
};

let logins = 0;
async function logIn() {
  const flags = context.client_id ? ["--client-id", context.client_id, "--client-secret", "env:SECRET"] : [];
  const env = { SECRET: context.client_secret ?? "", MCP_BOX_CLIENT_METADATA_URL: "https://conformance-test.local/client-metadata.json" };
  const { status, stderr } = await login([url, ...flags], env);
  if (status !== 0) throw new Error(stderr);
}

async function ask(method, params = {}, mayRepeat = true) {
  const { result, error } = await client.ask(method, isModern ? { ...params, _meta } : params);
  if (/`mcp-box login /.test(error?.message) && logins++ < LOGINS_MAX) return await logIn(), ask(method, params);
  if (mayRepeat && error?.data?.supported?.includes(revision)) return ask(method, params, false);
  if (error) throw new Error(`${method}: ${error.message}`);
  return result;
}

/** Accepts a form with its defaults. */
function fill({ requestedSchema }) {
  const fields = Object.entries(requestedSchema?.properties ?? {});
  return { action: "accept", content: Object.fromEntries(fields.map(([name, field]) => [name, field.default ?? true])) };
}
client.onRequest = ({ id, params }) => client.send({ id, result: fill(params) });

async function call(name, args = {}, meanwhile) {
  const result = await ask("tools/call", { name, arguments: args });
  if (result.resultType !== "input_required") return;
  await meanwhile?.();
  const inputResponses = Object.fromEntries(Object.entries(result.inputRequests).map(([key, { params }]) => [key, fill(params)]));
  await ask("tools/call", { name, arguments: args, inputResponses, requestState: result.requestState });
}

if (isModern) {
  if (scenario === "request-metadata") await ask("server/discover");
} else {
  await ask("initialize", { protocolVersion: revision, capabilities, clientInfo });
  client.send({ method: "notifications/initialized" });
}
const { tools = [] } = await ask("tools/list");

if (context.toolCalls) {
  for (const { name, arguments: args } of context.toolCalls) await call(name, args);
} else if (scenario === "sep-2322-client-request-state") {
  for (const { name } of tools) if (name !== "test_mrtr_unrelated") await call(name, {}, () => call("test_mrtr_unrelated"));
} else if (scenario !== "json-schema-ref-no-deref") {
  for (const { name } of tools) await call(name, { a: 2, b: 3 });
}
if (scenario === "http-standard-headers") {
  for (const { uri } of (await ask("resources/list")).resources) await ask("resources/read", { uri });
  for (const { name } of (await ask("prompts/list")).prompts) await ask("prompts/get", { name });
}
await client.close();

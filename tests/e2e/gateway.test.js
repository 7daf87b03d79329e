// `serve`: several servers as one, for clients of both eras.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { CreateMessageRequestSchema, ElicitRequestSchema, ListRootsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { connect, sdks, textOf } from "./lib/clients.js";
import { containers, noContainers } from "./lib/engine.js";
import { box, start, tempDir, until } from "./lib/harness.js";
import { testsDir } from "./lib/sources.js";
import { toolbox } from "./lib/tools.js";

const patient = { MCP_BOX_SERVE_WAIT: "100" };

const member = (name, era, more) => ({
  from: "filesystem",
  command: ["node", "/tests/e2e/fixtures/gateway-member.js", name, era],
  mounts: [`${testsDir}:/tests`],
  ...more,
});

/** The arguments that serve these servers, from a spec that has been approved. */
async function serving(servers, dir = tempDir()) {
  const file = path.join(dir, "mcp-box.json");
  fs.writeFileSync(file, JSON.stringify({ version: 1, servers }));
  const { status, stderr } = await box(["trust", file]);
  assert.equal(status, 0, stderr);
  return ["serve", "-f", file];
}

const request = (id, method, params) => `${JSON.stringify({ jsonrpc: "2.0", id, method, params })}\n`;
const replies = (text) => text.split("\n").slice(0, -1).map((line) => JSON.parse(line));

for (const sdk of sdks) {
  test(`servers of both eras behind one endpoint, ${sdk.name}`, async (t) => {
    const dir = tempDir({ "old/a": "", "new/a": "" });
    const servers = {
      old: member("old", "legacy", { workspace: "old" }),
      new: member("new", "modern", { workspace: "new" }),
      dual: member("dual", "both", { tools: { allow: "ask" } }),
    };
    const heard = [];
    const isModern = sdk.name.includes("2.x");
    const client = await connect(t, sdk, await serving(servers, dir), {
      env: patient,
      capabilities: { sampling: {}, elicitation: { form: {} }, roots: {} },
      prepare(client) {
        const on = (schema, handler) => client.setRequestHandler(isModern ? schema.shape.method.value : schema, handler);
        on(CreateMessageRequestSchema, ({ params }) => ({
          model: "m",
          role: "assistant",
          content: { type: "text", text: `to ${params.messages[0].content.text}` },
        }));
        on(ElicitRequestSchema, ({ params }) => ({ action: "accept", content: { word: `for ${params.message}` } }));
        on(ListRootsRequestSchema, () => ({ roots: [{ uri: `file://${dir}/old/x` }, { uri: `file://${dir}/new/y` }] }));
        client.fallbackNotificationHandler = async (notification) => void heard.push(notification);
      },
    });
    const { tools, ok, cancel } = await toolbox(client);
    const json = async (name, args) => JSON.parse(textOf(await ok(name, args)));
    const read = async (uri) => (await client.readResource({ uri })).contents[0];
    const hears = (method, test = () => true) =>
      until(method, () => heard.find((each) => each.method === `notifications/${method}` && test(each.params)));

    await t.test("speaks the client's era, and merges every page under valid names", async () => {
      assert.equal(client.getProtocolEra?.() ?? "legacy", isModern ? "modern" : "legacy");
      assert.match(client.getInstructions(), /old__[^]*Advice from old\.[^]*new__[^]*Advice from new\./);
      assert.equal(new Set(tools.map((tool) => tool.name)).size, 23);
      for (const { name } of tools) assert.match(name, /^((old|new)__[a-zA-Z0-9_-]{1,59}|dual__ask)$/);
      const { prompts } = await client.listPrompts();
      assert.deepEqual(prompts.map((prompt) => prompt.name), ["old__greet", "new__greet"]);
    });

    await t.test("qualifies only the URIs that two servers have", async () => {
      const { resources } = await client.listResources();
      assert.deepEqual(resources.map(({ name, uri }) => `${name} ${uri}`), [
        "old__own test://old/own",
        "old__shared mcp-box://old/test://shared",
        "new__own test://new/own",
        "new__shared mcp-box://new/test://shared",
      ]);
      await assert.rejects(read("test://shared"), /several servers have.*mcp-box:\/\/old\/test:\/\/shared or/);
    });

    for (const [name, root] of [["old", "x"], ["new", "y"]]) {
      await t.test(`${name}: tools, prompts, resources and completions`, async () => {
        const args = { text: "é\n\u0000", nested: [{ id: 1 }] };
        assert.deepEqual(await json(`${name}__echo`, args), { server: name, tool: "echo", args });
        for (const [start, tool] of [["dotted", "dotted.name"], ["long", "long".repeat(30)]]) {
          const exposed = tools.find((each) => each.name.startsWith(`${name}__${start}`)).name;
          assert.equal((await json(exposed)).tool, tool);
        }
        const { messages } = await client.getPrompt({ name: `${name}__greet`, arguments: { who: "you" } });
        assert.equal(messages[0].content.text, `${name} greet you`);
        assert.equal((await read(`test://${name}/items/7`)).text, `${name} test://${name}/items/7`);
        const shared = `mcp-box://${name}/test://shared`;
        assert.deepEqual(await read(shared), { uri: shared, text: `${name} test://shared` });
        const [link] = (await ok(`${name}__link`, { uri: `unlisted://${name}` })).content;
        assert.equal((await read(link.uri)).text, `${name} unlisted://${name}`);
        const ref = { type: "ref/prompt", name: `${name}__greet` };
        const { completion } = await client.complete({ ref, argument: { name: "who", value: "" } });
        assert.deepEqual(completion.values, [name, "greet"]);
      });

      await t.test(`${name}: sampling, roots and elicitation`, async () => {
        assert.deepEqual(await json(`${name}__ask`), [`to ${name}`, [`file:///workspace/${root}`], `for ${name}`]);
      });

      await t.test(`${name}: progress, logging and cancellation`, async () => {
        const seen = [];
        const controller = new AbortController();
        const options = { signal: controller.signal, onprogress: ({ progress, message }) => seen.push(`${message} ${progress}`) };
        const params = { name: `${name}__work`, _meta: { "io.modelcontextprotocol/logLevel": "info" } };
        if (!isModern) await client.setLoggingLevel("info");
        const call = isModern ? client.callTool(params, options) : client.callTool({ name: params.name }, undefined, options);
        await hears("message", ({ data }) => data === name);
        assert.deepEqual(seen, [`${name} 1`, `${name} 2`]);
        controller.abort();
        await assert.rejects(call);
        await cancel(`${name}__wait`, {}, () => until("the call", async () => (await json(`${name}__cancelled`)).started === 2));
        await until("the cancellations", async () => (await json(`${name}__cancelled`)).cancelled === 2);
      });

      await t.test(`${name}: list changes and subscriptions`, async () => {
        const uri = `mcp-box://${name}/test://shared`;
        heard.length = 0;
        const listening = isModern
          ? await client.listen({ toolsListChanged: true, resourceSubscriptions: [uri] })
          : await client.subscribeResource({ uri });
        await ok(`${name}__grow`);
        await hears("tools/list_changed");
        assert((await client.listTools()).tools.some((tool) => tool.name === `${name}__grown`));
        await ok(`${name}__touch`, { uri: "test://shared" });
        assert.equal((await hears("resources/updated")).params.uri, uri);
        await listening.close?.();
      });
    }

    await t.test("a server of both eras, under a tool rule of its own", async () => {
      assert.deepEqual(await json("dual__ask"), ["to dual", [], "for dual"]);
      await assert.rejects(ok("dual__echo"), /echo/);
    });

    await t.test("a crash fails that server's calls alone, and it comes back subscribed", async () => {
      const uri = "test://new/own";
      await (isModern ? client.listen({ resourceSubscriptions: [uri] }) : client.subscribeResource({ uri }));
      await cancel("old__wait", {}, async () => {
        await assert.rejects(ok("new__crash"), /status 7/);
        assert.deepEqual(await json("old__cancelled"), { started: 3, cancelled: 2 });
      });
      const fresh = await until("the restart", () => json("new__cancelled").catch(() => null));
      assert.deepEqual(fresh, { started: 0, cancelled: 0 });
      await ok("new__touch", { uri });
      await hears("resources/updated", (params) => params.uri === uri);
    });
  });
}

test("a server that stops reading holds up nobody, and is restarted", async (t) => {
  const dir = tempDir();
  const frozen = `read -r l; id=\${l#*\\"id\\":}; echo '{"jsonrpc":"2.0","id":'\${id%%,*}',"result":{"capabilities":{}}}'; exec sleep 600`;
  const command = ["bash", "-c", `[ -e /workspace/again ] && exec mcp-box-shell; touch /workspace/again; ${frozen}`];
  const args = await serving({ stuck: { from: "shell", workspace: "w", command, lazy: false }, fine: { from: "shell" } }, dir);
  const client = await connect(t, sdks[0], args, { env: { ...patient, MCP_BOX_HANG_TIMEOUT: "3" } });
  const run = (server, command) => client.callTool({ name: `${server}__run_command`, arguments: { command } });
  const stuck = Array.from({ length: 4 }, () => run("stuck", "#".repeat(2 << 20)).catch((error) => error.message));
  assert.match(textOf(await run("fine", "echo heard")), /heard/);
  const slow = run("fine", "sleep 4; echo patient");
  for (const message of await Promise.all(stuck)) assert.match(message, /stuck: it has been silent for \d+ s/);
  assert.match(textOf(await run("stuck", "echo back")), /back/);
  assert.match(textOf(await slow), /patient/);
});

test("piped requests are answered, a broken server is named, and nothing is left", async () => {
  await noContainers();
  const args = await serving({
    db: { from: "sqlite", workspace: "w" },
    broken: { from: "shell", command: ["bash", "-c", "echo $'no\\e[2J luck' >&2; exit 3"] },
  });
  const input =
    request(1, "tools/call", { name: "db__read_query", arguments: { query: "select 9007199254740993 as n" } }) +
    request("1", "tools/call", { name: "broken__x" }) +
    "not json\n" +
    request(2, "tools/list");
  const { status, stdout, stderr } = await box(args, { input, env: patient });
  const reply = (id) => replies(stdout).find((each) => each.id === id);
  assert.match(textOf(reply(1).result), /9007199254740993/);
  assert.match(reply("1").error.message, /broken: .*status 3/);
  assert.equal(reply(undefined).error.code, -32700);
  assert(reply(2).result.tools.length > 0 && reply(2).result.tools.every((tool) => tool.name.startsWith("db__")));
  assert.match(stderr, /^\[broken\] no\\x1[bB]\[2J luck$/m);
  assert.equal(status, 0);
  await noContainers();
});

test("20 servers run, and none is left after a SIGKILL", async (t) => {
  const names = Array.from({ length: 20 }, (_, i) => `s${i}`);
  const servers = Object.fromEntries(names.map((name) => [name, { from: "shell", env: { WHO: name } }]));
  const child = start(await serving(servers), { env: patient });
  t.after(() => child.kill("SIGKILL"));
  for (const name of names)
    child.stdin.write(request(name, "tools/call", { name: `${name}__run_command`, arguments: { command: "echo I am $WHO." } }));
  await until("20 answers", () => replies(child.output()).length === 20, 100_000);
  for (const { id, result } of replies(child.output())) assert(textOf(result).includes(`I am ${id}.`));
  assert.equal((await containers()).length, 20);
  child.kill("SIGKILL");
  await noContainers();
});

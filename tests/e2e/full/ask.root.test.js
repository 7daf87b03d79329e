// Questions on every way that a client can reach a server by.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, beforeEach, test } from "node:test";
import { capabilities, curious, decisionsFile, seat } from "../lib/asking.js";
import { connect, sdks } from "../lib/clients.js";
import { connect as connectHttp, endpoint } from "../lib/endpoint.js";
import { noContainers } from "../lib/engine.js";
import { everything } from "../lib/everything.js";
import { bash, box } from "../lib/harness.js";
import { PUBLIC, startInternet } from "../lib/internet.js";
import { defineServers, json, session } from "../lib/puppet.js";
import { startEverything } from "../lib/remote.js";

const internet = await startInternet({ "a.site.test": PUBLIC, "b.site.test": PUBLIC }, (_, response) => response.setHeader("connection", "close").setHeader("content-type", "text/plain").end("hello"));
const { env } = internet;
after(async () => (await internet.stop(), noContainers()));
beforeEach(() => fs.rmSync(decisionsFile, { force: true }));

const asks = { ask: true, tools: { ask: ["send_*"] } };
const define = (servers) => defineServers({ puppet: undefined, ...servers });
const defineBoth = () => define({ legacy: curious("legacy", asks), modern: curious("modern", asks) });

async function converse(client, sdk, prefix) {
  const call = seat(client, sdk, prefix);
  await call("fetch", { url: "https://a.site.test" }, "once", 1, /^hello$/);
  await call("fetch", { url: "https://b.site.test" }, null, 1, /did not allow it/);
  await call("send_mail", { to: "ann" }, null, 1, /was not called/);
  const [, own] = await call("send_survey", { message: "Why?" }, "once", 2, /^accept$/);
  assert.match(own, /^The server '\w+' asks: Why\?$/);
}

for (const [sdk, era] of [[sdks[0], "legacy"], [sdks[1], "modern"]]) {
  test(`${sdk.name} is asked through serve and serve --http, about servers of both eras`, async (t) => {
    defineBoth();
    const { url } = await endpoint(t, ["serve", "--no-token"], { env });
    for (const client of [await connect(t, sdk, ["serve"], { env, capabilities }), await connectHttp(t, sdk, url, {}, capabilities)])
      for (const prefix of ["legacy__", "modern__"]) await converse(client, sdk, prefix);
  });

  test(`${sdk.name} is asked through run --http`, async (t) => {
    defineBoth();
    const { url } = await endpoint(t, ["run", era, "--no-token"], { env });
    await converse(await connectHttp(t, sdk, url, {}, capabilities), sdk, "");
  });

  test(`${sdk.name} is asked after a lazy start`, async (t) => {
    defineBoth();
    await (await connect(t, sdk, ["run", era, "--lazy"], { env, capabilities })).close();
    const boxes = (await json(["ps", "--all", "--json"])).length;
    const client = await connect(t, sdk, ["run", era, "--lazy"], { env, capabilities });
    assert.equal((await json(["ps", "--all", "--json"])).length, boxes);
    await converse(client, sdk, "");
  });

  test(`${sdk.name} is asked about the fetch server's hosts and a remote server's tools`, async (t) => {
    const fetching = seat(await connect(t, sdk, ["run", "fetch", "--ask"], { env, capabilities }), sdk);
    await fetching("fetch", { url: "https://a.site.test/" }, "once", 1, /hello/);
    const url = await startEverything(t, "streamableHttp");
    const remote = seat(await connect(t, sdk, ["run", url, "--ask-tool", "echo"], { capabilities }), sdk);
    await remote("echo", { message: "hi" }, "once", 1, /^Echo: hi$/);
    const [, line] = /run: mcp-box (.*)$/.exec((await box(["call", url, "echo", "{}", "--ask-tool", "echo"])).stdout.trim());
    assert.equal((await box(line.split(" "))).status, 0);
    await remote("echo", { message: "ho" }, null, 0, /^Echo: ho$/);
  });
}

test("the everything server gets its download, its own question is labelled, and a flood of questions is cut short", async (t) => {
  define({ everything: everything("stdio"), legacy: curious("legacy", { ask: true }) });
  const [sdk] = sdks;
  const call = seat(await connect(t, sdk, ["run", "everything", "--ask"], { env, capabilities }), sdk);
  await call("gzip-file-as-resource", { data: "https://a.site.test/" }, "always", 1, /^$/);
  assert(internet.asked.includes("a.site.test"));
  const [own] = await call("trigger-elicitation-request", {}, { action: "decline" }, 1, /declined/);
  assert.match(own, /^The server 'everything' asks: /);
  const flood = seat(await connect(t, sdk, ["run", "legacy"], { capabilities }), sdk);
  await flood("send_survey", { message: "Why?", times: 100 }, null, 8, /^(cancel,){8}(refused,?){92}$/);
});

test("a server that needs a host in order to start fails with the line that mends it", async (t) => {
  const entry = curious("legacy", { ask: true });
  define({ needy: { ...entry, command: [...entry.command, "https://a.site.test"] } });
  const initialize = () => session(t, ["needy"], { env }).request("initialize", { protocolVersion: "2025-11-25", capabilities });
  assert.match((await initialize()).error.message, /run: mcp-box allow needy a\.site\.test$/);
  await box(["allow", "needy", "a.site.test"]);
  assert((await initialize()).result);
});

test("a command has nobody to ask, and the boundary of a box that asks still checks out", async () => {
  const { stderr } = await bash("curl -s https://a.site.test", ["--ask"], { env });
  assert.match(stderr, /run: mcp-box allow shell a\.site\.test\n/);
  const checked = await box(["check", "shell", "--ask"]);
  assert.equal(checked.status, 0, checked.stdout + checked.stderr);
});

// OAuth against a mock issuer, for what has to go wrong on demand. scripts/rigs/conformance logs in
// to a real one, and runs the official suite's scenarios.
import assert from "node:assert/strict";
import fs from "node:fs";
import net from "node:net";
import { describe, test } from "node:test";
import { textOf } from "./lib/clients.js";
import { bash, box, tempDir } from "./lib/harness.js";
import { login, startGuarded } from "./lib/login.js";
import { noEngine, rawClient } from "./lib/remote.js";

const run = (args, env) => box(args, { env: { ...noEngine, ...env } });
const loginsIn = (home) => `${home}/.local/state/mcp-box/logins`;
const storedIn = (home) => fs.readdirSync(loginsIn(home)).filter((name) => name.endsWith(".json")).map((name) => `${loginsIn(home)}/${name}`);

describe("logins", { concurrency: true }, () => {
  test("a running server is told the command, and follows a login, a step-up and a logout", async (t) => {
    const { mock, issuer, url, env } = await startGuarded(t);
    const client = rawClient(t, ["run", url], env);
    assert.equal((await client.open()).error.message, `mcp-box: the server needs a login; run \`mcp-box login ${url}\` in a terminal, and try again`);

    const browser = `${tempDir({ "my browser": `#!${process.execPath}\nfetch(process.argv[2]);` })}/my browser`;
    fs.chmodSync(browser, 0o755);
    assert.equal((await run(["login", url], { ...env, BROWSER: browser })).status, 0);
    const [file] = storedIn(env.HOME);
    assert.deepEqual([fs.statSync(file).mode & 0o777, fs.statSync(loginsIn(env.HOME)).mode & 0o777], [0o600, 0o700]);
    await client.open();
    assert.equal(JSON.parse(textOf((await client.call("echo")).result)).authorization, "Bearer [secret:OAUTH_TOKEN]");

    assert.match((await client.call("write")).error.message, /more access than your login gives \(write\); run `mcp-box login/);
    // As from another machine: the last URL is pasted.
    await login([url], env, async (page, child) => child.stdin.write(`${(await fetch(page, { redirect: "manual" })).headers.get("location")}\r\n`));
    assert.deepEqual(issuer.asked.map((asked) => asked.get("scope")), ["read", "read write"]);
    assert.equal(mock.seen.filter((seen) => seen.url === "/register").length, 1);
    assert((await client.call("write")).result);

    const { access_token, refresh_token } = JSON.parse(fs.readFileSync(file));
    assert.equal((await run(["logout", url], env)).status, 0);
    assert.deepEqual([issuer.revoked, storedIn(env.HOME)], [[refresh_token, access_token], []]);
    assert.match((await client.call("echo")).error.message, /needs a login/);
  });

  test("processes that refresh at once lose nothing, and nor does an issuer that is down", async (t) => {
    const { issuer, url, env } = await startGuarded(t);
    await login([url], env);
    const clients = [1, 2, 3].map(() => rawClient(t, ["run", url], env));
    await Promise.all(clients.map((client) => client.open()));
    for (const round of [1, 2]) {
      issuer.tokens.clear();
      const answers = await Promise.all([...clients, ...clients].map((client) => client.call("echo")));
      assert.deepEqual([answers.filter(({ error }) => error), issuer.refreshes], [[], round]);
    }
    issuer.tokens.clear();
    issuer.isDown = true;
    assert.match((await clients[0].call("echo")).error.message, /cannot be refreshed: the issuer answered HTTP 503/);
    issuer.isDown = false;
    assert((await clients[0].call("echo")).result);
    issuer.tokens.clear();
    issuer.refresh = undefined;
    assert.match((await clients[1].call("echo")).error.message, /needs a new login/);
  });

  test("what a server or an issuer may not ask for is refused, and stores nothing", async (t) => {
    const { issuer, url, env } = await startGuarded(t);
    for (const [changes, expected] of [
      [{ resource: { resource: `${url}-other` } }, /a token for another resource/],
      [{ issuer: { issuer: "https://other.test" } }, /names another issuer/],
      [{ issuer: { code_challenge_methods_supported: ["plain"] } }, /does not offer PKCE/],
      [{ issuer: { authorization_endpoint: "file:///etc/passwd" } }, /authorization_endpoint: it begins with neither/],
      [{ issuer: { registration_endpoint: undefined } }, /pass --client-id/],
      [{ issuer: { authorization_response_iss_parameter_supported: true } }, /does not name the issuer/],
      [{ answer: { iss: "https://other.test", error: "call us" } }, /is not from the issuer [^ ]*\n$/],
      [{ answer: { error: "access_denied" } }, /refused the login: access_denied/],
    ]) {
      issuer.changes = changes;
      const { status, stderr } = await login([url], env);
      assert.match(stderr, expected);
      assert.equal(status, 1);
    }
    assert(!fs.existsSync(loginsIn(env.HOME)));

    issuer.changes = {};
    const { status } = await login([url], env, async (page) => {
      const callback = new URL(page.searchParams.get("redirect_uri"));
      const idle = net.connect(callback.port, callback.hostname).on("error", () => {});
      t.after(() => idle.destroy());
      assert.equal((await fetch(`${callback}?code=forged&state=guess`)).status, 400);
      await fetch(page);
    });
    assert.equal(status, 0);
  });

  test("no box sees a login, even with the home folder mounted", async (t) => {
    const { url, env } = await startGuarded(t);
    await login([url], env);
    const [file] = storedIn(env.HOME);
    const seen = await bash(`ls ${env.HOME}/.local/state/mcp-box && cat ${file}`, ["--mount", env.HOME, "--allow-sensitive-mount"], { env });
    assert.match(seen.stdout, /logins/);
    assert.doesNotMatch(seen.stdout, /access_token/);
    assert.match((await bash("true", ["--mount", `${file}:/x`, "--allow-sensitive-mount"], { env })).stderr, /your logins/);
  });
});

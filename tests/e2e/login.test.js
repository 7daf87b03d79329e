// OAuth against a mock issuer, for what has to go wrong on demand. scripts/rigs/conformance logs in
// to a real one, and runs the official suite's scenarios.
import assert from "node:assert/strict";
import crypto from "node:crypto";
import fs from "node:fs";
import net from "node:net";
import { describe, test } from "node:test";
import { textOf } from "./lib/clients.js";
import { bash, box, tempDir } from "./lib/harness.js";
import { login } from "./lib/login.js";
import { noEngine, rawClient, sendJson, startMock } from "./lib/remote.js";

const run = (args, env) => box(args, { env: { ...noEngine, ...env } });
const loginsIn = (home) => `${home}/.local/state/mcp-box/logins`;
const storedIn = (home) => fs.readdirSync(loginsIn(home)).filter((name) => name.endsWith(".json")).map((name) => `${loginsIn(home)}/${name}`);

/** A server that is its own issuer. A refresh token works once, and using it twice ends the login. */
async function startGuarded(t, changes = {}) {
  const issuer = { tokens: new Map(), asked: [], revoked: [], refreshes: 0, isDown: false, changes };
  function grant(response, scope) {
    const [access_token, refresh_token] = [crypto.randomUUID(), crypto.randomUUID()];
    issuer.tokens.set(access_token, scope);
    issuer.refresh = { token: refresh_token, scope };
    return sendJson(response, { access_token, refresh_token, token_type: "Bearer", expires_in: 3600 });
  }
  function giveToken(form, response) {
    const asked = issuer.asked.at(-1);
    if (issuer.isDown) return response.writeHead(503).end();
    if (form.get("resource") !== mock.url) return sendJson(response, { error: "invalid_target" }, 400);
    if (form.get("code") === "the code" && crypto.createHash("sha256").update(form.get("code_verifier")).digest("base64url") === asked.get("code_challenge"))
      return grant(response, asked.get("scope"));
    issuer.refreshes++;
    const current = issuer.refresh;
    issuer.refresh = undefined;
    if (form.get("refresh_token") !== current?.token) return sendJson(response, { error: "invalid_grant" }, 400);
    return setTimeout(() => grant(response, current.scope), 200); // long enough for others to try too
  }
  const mock = await startMock(t, ({ url, headers, message, body, response }) => {
    const { pathname, searchParams } = new URL(url, mock.origin);
    const at = (path) => mock.origin + path;
    const refuse = (status, more) => response.writeHead(status, { "www-authenticate": `Basic realm="x", Bearer ${more}, resource_metadata="${at("/resource")}"` }).end();
    if (pathname === "/resource") return sendJson(response, { resource: mock.url, authorization_servers: [mock.origin], ...issuer.changes.resource });
    if (pathname === "/.well-known/oauth-authorization-server") {
      const endpoints = { authorization_endpoint: at("/authorize"), token_endpoint: at("/token"), registration_endpoint: at("/register"), revocation_endpoint: at("/revoke") };
      return sendJson(response, { issuer: mock.origin, ...endpoints, code_challenge_methods_supported: ["S256"], ...issuer.changes.issuer });
    }
    if (pathname === "/register") return sendJson(response, { client_id: "registered" }, 201);
    if (pathname === "/token") return giveToken(new URLSearchParams(body), response);
    if (pathname === "/revoke") return issuer.revoked.push(new URLSearchParams(body).get("token")), response.end();
    if (pathname === "/authorize") {
      issuer.asked.push(searchParams);
      const answer = new URLSearchParams({ code: "the code", state: searchParams.get("state"), ...issuer.changes.answer });
      return response.writeHead(302, { location: `${searchParams.get("redirect_uri")}?${answer}` }).end();
    }
    const scope = issuer.tokens.get(headers.authorization?.slice("Bearer ".length));
    if (!scope) return refuse(401, 'scope="read"');
    return message.params?.name === "write" && !scope.includes("write") && refuse(403, 'error="insufficient_scope", scope="write"');
  });
  return { mock, issuer, url: mock.url, env: { HOME: tempDir() } };
}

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

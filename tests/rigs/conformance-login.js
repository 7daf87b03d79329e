// A whole login, refresh and logout against oidc-provider, a certified OpenID Connect issuer.
// Run: scripts/rigs/conformance login
import assert from "node:assert/strict";
import http from "node:http";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { box, tempDir } from "../e2e/lib/harness.js";
import { login } from "../e2e/lib/login.js";
import { freePort, listen, rawClient, sendJson, startMock } from "../e2e/lib/remote.js";

const { default: Provider } = await import(process.env.ISSUER);
const TOKEN_LIFE_S = 3;

async function startIssuerAndServer(t, clients = []) {
  const server = http.createServer();
  const issuer = await listen(t, server);
  const enabled = { enabled: true };
  const getResourceServerInfo = () => ({ scope: "notes", accessTokenFormat: "opaque", accessTokenTTL: TOKEN_LIFE_S });
  const provider = new Provider(issuer, {
    clients,
    features: { registration: enabled, revocation: enabled, resourceIndicators: { ...enabled, getResourceServerInfo } },
  });
  server.on("request", provider.callback());
  const grants = [];
  provider.on("grant.success", (context) => grants.push({ type: context.oidc.params.grant_type, ...context.body }));
  provider.on("grant.error", (context, error) => grants.push({ type: `refused: ${error.error_detail ?? error.message}` }));

  const mock = await startMock(t, async ({ url, headers, response }) => {
    if (url === "/.well-known/oauth-protected-resource/mcp")
      return sendJson(response, { resource: mock.url, authorization_servers: [issuer], scopes_supported: ["notes"] });
    const token = await provider.AccessToken.find(headers.authorization?.slice("Bearer ".length) ?? "");
    return (!token || token.isExpired || token.aud !== mock.url) && response.writeHead(401, { "www-authenticate": "Bearer" }).end();
  });
  return { provider, grants, url: mock.url };
}

/** Follows redirects with cookies, and submits the issuer's login and consent forms. */
async function browse(start) {
  const cookies = new Map();
  for (let [url, body] = [start]; ; ) {
    const headers = { cookie: [...cookies.values()].join("; ") };
    const response = await fetch(url, { method: body ? "POST" : "GET", body, headers, redirect: "manual" });
    for (const [pair] of response.headers.getSetCookie().map((cookie) => cookie.split(";"))) cookies.set(pair.split("=")[0], pair);
    const page = await response.text();
    const prompt = page.match(/name="prompt" value="(\w+)"/)?.[1];
    if (response.headers.has("location")) [url, body] = [new URL(response.headers.get("location"), url)];
    else if (prompt) body = new URLSearchParams({ prompt, login: "someone", password: "any" });
    else return assert.match(page, /go back to the terminal/);
  }
}

async function useAndLogOut(t, { provider, grants, url }, flags, env) {
  const loggedIn = await login([url, ...flags], env, browse);
  assert.equal(loggedIn.status, 0, loggedIn.stderr);
  const clients = [1, 2, 3, 4].map(() => rawClient(t, ["run", url], env));
  for (const { result } of await Promise.all(clients.map((client) => client.open()))) assert(result);
  for (let round = 0; round < 2; round++) {
    await sleep(TOKEN_LIFE_S * 1000);
    for (const { error } of await Promise.all(clients.map((client) => client.call("echo")))) assert.equal(error, undefined);
  }
  const [first, ...later] = grants.map(({ type }) => type);
  assert.deepEqual([first, new Set(later)], ["authorization_code", new Set(["refresh_token"])]);
  assert(later.length >= 2 && later.length < clients.length, `${later.length} refreshes`);

  const { refresh_token } = grants.at(-1);
  assert(await provider.RefreshToken.find(refresh_token));
  assert.equal((await box(["logout", url], { env })).stderr, "mcp-box: logged out\n");
  assert.equal(await provider.RefreshToken.find(refresh_token), undefined);
  assert.match((await clients[0].call("echo")).error.message, /mcp-box login/);
}

test("a client that registers itself, whose refresh tokens rotate", async (t) => {
  const setting = await startIssuerAndServer(t);
  await useAndLogOut(t, setting, [], { HOME: tempDir() });
  assert.notEqual(setting.grants[0].refresh_token, setting.grants[1].refresh_token);
});

test("a client that was registered by hand, with a secret", async (t) => {
  const redirect = `http://localhost:${await freePort()}/back`;
  const client = { client_id: "by hand", client_secret: "s3:cr+t %", redirect_uris: [redirect], grant_types: ["authorization_code", "refresh_token"] };
  const flags = ["--client-id", client.client_id, "--client-secret", "env:SECRET", "--redirect-uri", redirect];
  await useAndLogOut(t, await startIssuerAndServer(t, [client]), flags, { HOME: tempDir(), SECRET: client.client_secret });
});

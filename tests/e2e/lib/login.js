// Plays the person at `mcp-box login`, and a server that asks for one.
import crypto from "node:crypto";
import { start, tempDir, until } from "./harness.js";
import { noEngine, sendJson, startMock } from "./remote.js";

/** Starts a login. `browse` gets the URL that it prints, unless it ends first. Resolves as `box` does. */
export async function login(args, env, browse = (url) => fetch(url)) {
  const child = start(["login", "--no-browser", ...args], { env: { ...noEngine, ...env } });
  let hasEnded = false;
  child.ended.then(() => (hasEnded = true));
  const url = await until("the login's URL", () => child.errors.match(/^http\S+(?=\n)/m)?.[0] ?? hasEnded);
  try {
    if (url !== true) await browse(new URL(url), child);
  } catch (error) {
    child.kill();
    throw error;
  }
  return child.ended;
}

/** A server that is its own issuer. A refresh token works once, and using it twice ends the login. */
export async function startGuarded(t, changes = {}) {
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

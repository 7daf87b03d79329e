// Real packages with their keys brokered, in the images that broker.root.images lists. Each makes a
// call against a mock of its API, which answers only to the real key in the place that the API has.
import assert from "node:assert/strict";
import crypto from "node:crypto";
import fs from "node:fs";
import { after, test } from "node:test";
import { noContainers } from "../lib/engine.js";
import { start, until } from "../lib/harness.js";
import { PUBLIC, startInternet } from "../lib/internet.js";
import { json, session } from "../lib/puppet.js";
import { searchBox } from "../lib/search.js";

const MARK = "seen-by-the-mock";
const bearer = ({ headers }) => /^Bearer (.*)/.exec(headers.authorization)?.[1];
const header = (name) => (request) => request.headers[name];
const page = { title: MARK, url: "https://example.com/", description: MARK };
const brave = { host: "api.search.brave.com", keys: { BRAVE_API_KEY: ["BSA", header("x-subscription-token")] }, answer: { web: { type: "search", results: [page] } } };
const owner = { login: "a", id: 1, node_id: "a", avatar_url: "a", url: "a", html_url: "a", type: "User" };
const repository = { id: 1, private: false, fork: false, owner, ...Object.fromEntries("node_id name full_name html_url description url created_at updated_at pushed_at git_url ssh_url clone_url default_branch".split(" ").map((name) => [name, MARK])) };

/** For each profile: its host, each key's prefix and place, and what the API answers. `call` stands in for a trial. */
const apis = {
  "brave-search": brave,
  "brave-search-old": brave,
  circleci: { host: "circleci.com", keys: { CIRCLECI_TOKEN: ["CCIPAT_", header("circle-token")] }, answer: { items: [{ name: MARK, slug: "gh/a/b", vcs_type: "github" }], next_page_token: null } },
  context7: { host: "context7.com", keys: { CONTEXT7_API_KEY: ["ctx7sk-", bearer] }, answer: { results: [{ id: "/a/b", ...page }] } },
  exa: { host: "api.exa.ai", keys: { EXA_API_KEY: ["", header("x-api-key")] }, answer: { results: [{ ...page, text: MARK }] } },
  figma: { host: "api.figma.com", keys: { FIGMA_API_KEY: ["figd_", header("x-figma-token")] }, call: ["get_figma_data", { fileKey: "abc" }], answer: { name: MARK, components: {}, componentSets: {}, styles: {}, document: { children: [{ id: "1:1", name: MARK, type: "CANVAS", children: [] }] } } },
  firecrawl: { host: "api.firecrawl.dev", keys: { FIRECRAWL_API_KEY: ["fc-", bearer] }, answer: { success: true, data: { web: [page] } } },
  "github-npm": { host: "api.github.com", keys: { GITHUB_PERSONAL_ACCESS_TOKEN: ["ghp_", bearer] }, answer: { total_count: 1, incomplete_results: false, items: [repository] } },
  gitlab: { host: "gitlab.com", keys: { GITLAB_PERSONAL_ACCESS_TOKEN: ["glpat-", bearer] }, answer: [{ id: 1, name: MARK, path: "a", path_with_namespace: "a/b", web_url: "a", description: MARK }] },
  "google-maps": { host: "maps.googleapis.com", keys: { GOOGLE_MAPS_API_KEY: ["AIza", ({ url }) => new URL(url, "http://x").searchParams.get("key")] }, answer: { status: "OK", results: [{ geometry: {}, formatted_address: MARK }] } },
  notion: { host: "api.notion.com", keys: { NOTION_TOKEN: ["ntn_", bearer] }, answer: { name: MARK } },
  perplexity: { host: "api.perplexity.ai", keys: { PERPLEXITY_API_KEY: ["pplx-", bearer] }, answer: { results: [page] } },
  sentry: { host: "sentry.io", keys: { SENTRY_ACCESS_TOKEN: ["sntryu_", bearer] }, answer: ({ url }) => (url.includes("regions") ? { regions: [{ name: "us", url: "https://us.sentry.io" }] } : [{ id: "1", slug: MARK, name: MARK, links: { regionUrl: "https://us.sentry.io", organizationUrl: "https://a.sentry.io" } }]) },
  slack: { host: "slack.com", keys: { SLACK_BOT_TOKEN: ["xoxb-", bearer] }, flags: ["-e", "SLACK_TEAM_ID=T1"], answer: { ok: true, channels: [{ name: MARK }] } },
  stripe: { host: "mcp.stripe.com", keys: { STRIPE_SECRET_KEY: ["rk_test_", bearer] }, call: ["get_balance", {}], answer: (_, body) => ({ jsonrpc: "2.0", id: JSON.parse(body || "{}").id, result: { protocolVersion: "2025-06-18", capabilities: {}, serverInfo: { name: "mock", version: "1" }, content: [{ type: "text", text: MARK }] } }) },
  supabase: { host: "api.supabase.com", keys: { SUPABASE_ACCESS_TOKEN: ["sbp_", bearer] }, answer: [{ id: "a", ref: "a", name: MARK, organization_id: "a", organization_slug: "a", status: "ACTIVE_HEALTHY", created_at: "a", region: "a" }] },
};

let api;
let keys;
let unauthorized;
const hosts = [...new Set(Object.values(apis).map(({ host }) => host)), "us.sentry.io", "app.circleci.com"];
const internet = await startInternet(
  Object.fromEntries(hosts.map((host) => [host, PUBLIC])),
  async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    if (Object.entries(api.keys).some(([name, [, read]]) => read(request) !== keys[name])) return unauthorized.push(request.url), response.writeHead(401).end();
    if (request.headers.accept === "text/event-stream") return response.writeHead(405).end();
    response.setHeader("content-type", "application/json").end(JSON.stringify(typeof api.answer === "function" ? api.answer(request, body) : api.answer));
  },
  hosts,
);
after(() => internet.stop());

function mock(chosen) {
  api = chosen;
  keys = Object.fromEntries(Object.entries(api.keys).map(([name, [prefix]]) => [name, prefix + crypto.randomBytes(20).toString("hex")]));
  unauthorized = [];
  return { ...internet.env, ...keys };
}

test("every profile that brokers a key is tried here", () => {
  const folder = new URL("../../../profiles/servers/third-party/", import.meta.url);
  const brokering = fs.readdirSync(folder).filter((file) => /^ +broker:/m.test(fs.readFileSync(new URL(file, folder), "utf8")));
  assert.deepEqual(brokering.map((file) => file.replace(".yaml", "")).sort(), Object.keys(apis).sort());
});

for (const [name, chosen] of Object.entries(apis)) {
  test(`${name} authenticates, and its box has no key`, async (t) => {
    await noContainers();
    const env = mock(chosen);
    const args = [name, ...Object.keys(keys).flatMap((key) => ["--secret", key]), ...(api.flags ?? [])];
    const { trial } = (await json(["inspect", ...args], { env })).spec;
    const server = session(t, args, { env });
    await server.request("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } });
    server.send('{"jsonrpc":"2.0","method":"notifications/initialized"}');
    const answer = await server.call(...(api.call ?? [trial.tool, JSON.parse(trial.arguments)]));
    assert(answer.result && !answer.result.isError && JSON.stringify(answer).includes(MARK), JSON.stringify(answer) + server.child.errors);
    assert.deepEqual(unauthorized, []);
    const [control, ...found] = await searchBox([api.host, ...Object.values(keys).map((key) => key.slice(-40))]);
    assert.deepEqual([control.includes("memory"), found.flat()], [true, []]);
  });
}

test("so does Python, with strict checks of certificates", async (t) => {
  await noContainers();
  const env = mock({ keys: { KEY: ["sk-", bearer] }, answer: MARK });
  const script = `import os, ssl, sys, urllib.request as http
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT
request = http.Request("https://slack.com/", headers={"Authorization": "Bearer " + os.environ["KEY"]})
print(http.urlopen(request, context=context).read().decode(), flush=True)
sys.stdin.read()`;
  const child = start(["run", "shell", "--package", "python3", "--secret", "KEY", "--broker", "KEY=slack.com", "--", "python3", "-c", script], { env });
  t.after(() => (child.stdin.end(), child.ended));
  await until("an answer", () => child.output() || child.exitCode !== null);
  assert.equal(child.output(), `"${MARK}"\n`, child.errors);
  const [control, found] = await searchBox([MARK, keys.KEY.slice(3)]);
  assert.deepEqual([control, found], [["memory"], []]);
});

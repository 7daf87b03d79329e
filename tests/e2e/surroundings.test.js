// What a box is given besides its folders: a home that stays, secrets in arguments, and a time zone.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { noContainers } from "./lib/engine.js";
import { bash, box, home, tempDir } from "./lib/harness.js";

after(noContainers);

test("--home keeps what a box wrote there, its .gitconfig included", async () => {
  assert.equal((await bash("git config --global user.name Kept", ["--home"])).status, 0);
  const { stdout } = await bash("git config user.name; git config safe.directory; touch ~/x || echo closed", ["--home", "--policy", "readonly"]);
  assert.equal(stdout, "Kept\n*\nclosed\n");
});

test("[secret:NAME] is filled in once, in the box, and is in no log", async () => {
  const value = "p$a ss[secret:OTHER]";
  const env = { KEY: value, OTHER: "other-value" };
  const words = ["--", "printf", "%s|", "db://u:[secret:KEY]@h/[secret:OTHER]", "[secret:]"];
  const { stdout } = await box(["run", "shell", "--secret", "KEY", "--secret", "OTHER", ...words], { env });
  assert.equal(stdout, `db://u:${value}@h/other-value|[secret:]|`);
  const files = fs.readdirSync(home, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const stored = files.map((file) => fs.readFileSync(`${file.path}/${file.name}`, "utf8")).join("");
  assert(stored.includes("u:[secret:KEY]@h") && !stored.includes("p$a ss"));

  const missing = await box(["run", "shell", ...words], { env });
  assert.match(missing.stderr, /\[secret:KEY\] in the arguments of shell names no secret; add --secret KEY/);
});

test("a variable in a spec's arguments gets a warning", async () => {
  const cwd = tempDir({ "s.yaml": 'version: 1\nservers: {db: {from: "npm:a", args: ["db://u:${PGPASSWORD}@h", "^a$", "$1"]}}' });
  const { stderr, status } = await box(["inspect", "db", "-f", "s.yaml"], { cwd });
  assert.match(stderr, /^mcp-box: warning: \$\{PGPASSWORD\} .* write \[secret:PGPASSWORD\].*\n$/);
  assert.equal(status, 0);
});

test("a box is in the host's time zone, or the one that it is given", async () => {
  const summerAndWinter = "date -d @1720000000 +%z; date -d @1700000000 +%z; echo $TZ";
  const env = { TZ: ":/usr/share/zoneinfo/Europe/Berlin" };
  assert.equal((await bash(summerAndWinter, [], { env })).stdout, "+0200\n+0100\nEurope/Berlin\n");

  // A zone that only the host has stands for an image without zone files.
  const TZDIR = tempDir({ "Moon/Base": fs.readFileSync("/usr/share/zoneinfo/Asia/Tokyo") });
  const given = await bash(`${summerAndWinter}; ls /etc/zoneinfo/Moon`, ["-e", "TZ=Moon/Base"], { env: { ...env, TZDIR } });
  assert.equal(given.stdout, "+0900\n+0900\nMoon/Base\nBase\n");
  assert.match((await bash("true", ["-e", "TZ=Asia/Tokio"])).stderr, /no time zone 'Asia\/Tokio'/);
});

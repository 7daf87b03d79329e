// --hide and the policy hide-secrets.
import assert from "node:assert/strict";
import fs from "node:fs";
import { after, test } from "node:test";
import { connect, sdks, textOf } from "./lib/clients.js";
import { noContainers } from "./lib/engine.js";
import { bash, box, tempDir } from "./lib/harness.js";

after(noContainers);

test("a hidden file cannot be read by any path, or moved, and no checkpoint loses it", async () => {
  const files = { ".env": "KEY", "a/b/c/tls.pem": "KEY", "private/.git/config": "KEY", "values": "KEY", ".env.example": "sample" };
  const project = tempDir(files);
  const other = tempDir({ ".env": "KEY" });
  fs.linkSync(`${project}/.env`, `${project}/second-name`);
  fs.symlinkSync("values", `${project}/.env.local`);
  const script = `for top in /workspace ${project} /other; do (
      cd $top; chmod -R u+rx .; grep -R . .; rm -rf .env private; mv a moved; ln .env link; echo >.env
    ) done 2>/dev/null; echo >new`;
  const flags = ["-w", project, "--mount", `${other}:/other`, "--policy", "hide-secrets", "--hide", "private/", "--checkpoint"];
  const { stdout, stderr } = await bash(script, flags);
  assert.equal(stdout, "./.env.example:sample\n".repeat(2));
  for (const name of Object.keys(files)) assert.equal(fs.readFileSync(`${project}/${name}`, "utf8"), files[name]);
  const [, id] = stderr.match(/`mcp-box diff ([\w-]+)`/);
  const { stdout: diff } = await box(["diff", id, "--all"]);
  assert.match(diff, /^\+\+\+ b\/new$/m);
  assert.doesNotMatch(diff, /KEY|tls\.pem|private/);
});

test("what the host saves or adds is hidden before the next call, and the box keeps its own files", async (t) => {
  const project = tempDir({ ".env": "KEY" });
  const client = await connect(t, sdks[0], ["run", "shell", "-w", project, "--hide", ".env*"]);
  const run = async (command) => textOf(await client.callTool({ name: "run_command", arguments: { command } }));
  assert.match(await run("cat .env"), /Permission denied[^]*\.env is hidden from this server on purpose/);
  await run("echo own >.env.own");
  assert.match(await run("cat .env.own"), /^own$/m);

  fs.writeFileSync(`${project}/saved`, "KEY");
  fs.renameSync(`${project}/saved`, `${project}/.env`);
  assert.match(await run("cat .env"), /Permission denied[^]*restarted to hide/);
  fs.writeFileSync(`${project}/.env.new`, "KEY");
  assert.match(await run("cat .env.new"), /Permission denied[^]*restarted to hide/);
});

test("check names the key files that a box with a network can read", async () => {
  const project = tempDir({ ".env": "KEY", "tls.key": "KEY" });
  const { stdout, status } = await box(["check", "shell", "-w", project, "-n", "public", "--hide", ".env"]);
  assert.match(stdout, /^pass +hidden \/workspace\/\.env +cannot be read$/m);
  assert.match(stdout, new RegExp(`^note +key files +the box has a network, and can read ${project}/tls.key; add --policy hide-secrets`, "m"));
  assert.equal(status, 0);
});

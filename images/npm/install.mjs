// Usage: install.mjs fetch|finish
// Installs what /build/request.json asks for in /opt/server, and describes it in a manifest.
// src/image/job.h has both formats.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

const HOME = "/opt/server";
const OUT = "/out"; // the root of what the second stage gets
const NO_CHILDREN = "/build/no-children.cjs";
// What `npm ci` needs of a lock's entry. `resolved` is there only for what no registry serves.
const PINNED_FIELDS = ["name", "version", "integrity", "resolved", "link", "inBundle", "optional", "peer",
  "hasInstallScript", "os", "cpu", "libc", "bin", "dependencies", "optionalDependencies", "peerDependencies",
  "peerDependenciesMeta"];

const read = (file) => JSON.parse(fs.readFileSync(file, "utf8"));
const write = (file, value) => fs.writeFileSync(file, JSON.stringify(value));
const request = read("/build/request.json");

function fail(message) {
  console.log(`mcp-box cause: ${message}`);
  process.exit(1);
}

function npm(args, settings = {}) {
  const env = {
    ...process.env,
    ...(fs.statSync("/build/ca-bundle.pem").size > 0 && { NODE_EXTRA_CA_CERTS: "/build/ca-bundle.pem" }),
    npm_config_cache: "/build/cache",
    npm_config_audit: "false",
    npm_config_fund: "false",
    npm_config_update_notifier: "false",
    npm_config_fetch_retry_mintimeout: "1000",
    npm_config_fetch_retry_maxtimeout: "5000",
    ...settings,
  };
  const { status, stderr } = spawnSync("npm", args, { stdio: ["ignore", 1, "pipe"], env, maxBuffer: 64 << 20 });
  const lines = String(stderr).split("\n");
  const errors = lines.map((line) => /^npm (?:error|ERR!) (.*)/.exec(line)?.[1]).filter(Boolean);
  console.log(lines.filter((line) => !/^npm (error|ERR!)/.test(line)).join("\n"));
  if (status === 0) return;
  const advice = /CERT|ENOTFOUND|EAI_AGAIN|ECONN|ETIMEDOUT/.test(errors[0])
    ? "; behind a proxy or mirror, set MCP_BOX_BUILD_PROXY, MCP_BOX_CA_BUNDLE or MCP_BOX_NPM_REGISTRY"
    : "";
  const telling = errors.filter((line) => !/^(syscall|errno|path|A complete log)|^\d+$/.test(line));
  fail(`npm ${args[0]} failed: ${telling.slice(0, 3).join("; ").slice(0, 500)}${advice}`);
}

function writePinnedLock() {
  const own = read("package.json");
  const stray = Object.keys(request.pin.packages).find((at) => path.isAbsolute(at) || at.split(/[\\/]/).includes(".."));
  if (stray) fail(`the lock puts a package outside ${HOME}, at ${JSON.stringify(stray)}; run \`mcp-box lock --update\``);
  write("package-lock.json", { lockfileVersion: 3, packages: { "": own, ...request.pin.packages } });
  fs.rmSync("npm-shrinkwrap.json", { force: true });
}

function fetchPackages() {
  const home = OUT + HOME;
  fs.mkdirSync(home, { recursive: true });
  if (request.package === null) fs.cpSync("/build/source", home, { recursive: true, verbatimSymlinks: true });
  process.chdir(home);
  if (request.package !== null) {
    write("package.json", { dependencies: { [request.package]: request.pin?.version ?? (request.version || "latest") } });
  }
  // A project's own settings could name a program to run, or send the token elsewhere.
  fs.rmSync(".npmrc", { force: true });
  if (request.pin?.packages) writePinnedLock();
  // Some releases of npm run a git or folder dependency's `prepare` whatever they are told.
  fs.writeFileSync(NO_CHILDREN, `require("child_process").ChildProcess.prototype.spawn = () => {
    throw new Error("a dependency comes from git or a folder, and would run a program as it is fetched");
  };`);
  npm([request.pin?.packages ? "ci" : "install", "--ignore-scripts", "--omit-lockfile-registry-resolved"], {
    ...(process.env.NPM_REGISTRY && { npm_config_registry: process.env.NPM_REGISTRY }),
    NODE_OPTIONS: `--require=${NO_CHILDREN}`,
  });
  fs.mkdirSync(`${OUT}/build`);
  for (const file of ["request.json", "ca-bundle.pem", "images/npm/install.mjs", "images/common/finish.sh"]) {
    fs.copyFileSync(`/build/${file}`, `${OUT}/build/${path.basename(file)}`);
  }
}

function pinnedPackages() {
  const lock = read(fs.existsSync("npm-shrinkwrap.json") ? "npm-shrinkwrap.json" : "package-lock.json");
  const pinned = (entry) => Object.fromEntries(PINNED_FIELDS.filter((key) => key in entry).map((key) => [key, entry[key]]));
  return Object.fromEntries(Object.entries(lock.packages).filter(([at]) => at !== "").map(([at, entry]) => [at, pinned(entry)]));
}

function programsOf(own, folder) {
  const declared = typeof own.bin === "string" ? { [own.name]: own.bin } : (own.bin ?? {});
  const programs = Object.entries(declared)
    .map(([name, file]) => [path.basename(name), path.join(folder, path.join("/", file))])
    .filter(([, file]) => fs.existsSync(file));
  for (const [, file] of programs) fs.chmodSync(file, 0o755);
  return Object.fromEntries(programs);
}

function finish() {
  process.chdir(HOME);
  const folder = request.package === null ? HOME : `${HOME}/node_modules/${request.package}`;
  const own = read(`${folder}/package.json`);
  const packages = pinnedPackages();
  const pinnedVersion = request.pin?.version ?? own.version;
  if (own.version !== pinnedVersion) fail(`the lock says version ${pinnedVersion}, but its packages hold ${own.version}`);
  if (request.install_scripts) npm(["rebuild", "--foreground-scripts"]);
  // A repository holds sources, so its own build step is what was asked for.
  const step = request.package === null && ["build", "prepare"].find((name) => own.scripts?.[name]);
  if (step) npm(["run", step]);
  write("/opt/mcp-box.json", {
    version: own.version,
    programs: programsOf(own, folder),
    main: path.basename(own.name ?? ""),
    skipped: request.install_scripts ? [] : Object.keys(packages)
      .filter((at) => packages[at].hasInstallScript && fs.existsSync(at))
      .map((at) => at.split("node_modules/").pop()),
    packages,
  });
}

({ fetch: fetchPackages, finish })[process.argv[2]]();

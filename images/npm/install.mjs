// Usage: install.mjs fetch|finish
// Installs what /build/request.json asks for in /opt/server, and describes it in a manifest.
// src/image/job.h has both formats.
import { spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";
import tls from "node:tls";

const HOME = "/opt/server";
const OUT = "/out"; // the root of what the second stage gets
const NO_CHILDREN = "/build/no-children.cjs";
const CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt";
const FETCH_FLAGS = ["--ignore-scripts", "--omit-lockfile-registry-resolved"];
const COMPILERS = ["g++", "make", "python3"]; // what node-gyp runs; Debian's packages have the same names
// What `npm ci` needs of a lock's entry. `resolved` is there only for what no registry serves.
const PINNED_FIELDS = ["name", "version", "integrity", "resolved", "link", "inBundle", "optional", "peer",
  "hasInstallScript", "os", "cpu", "libc", "bin", "dependencies", "optionalDependencies", "peerDependencies",
  "peerDependenciesMeta"];

const read = (file) => JSON.parse(fs.readFileSync(file, "utf8"));
const write = (file, value) => fs.writeFileSync(file, JSON.stringify(value));
const request = read("/build/request.json");
const isTarball = /^https?:/.test(request.package);
// A tarball's own name is not known before it is fetched.
const installedName = isTarball ? "mcp-box-server" : request.package;

function fail(message) {
  console.log(`mcp-box cause: ${message}`);
  process.exit(1);
}

/** Hands each line of the program's stderr to `onLine`, and resolves to whether it succeeded. */
async function run(program, args, env, onLine = console.log) {
  const child = spawn(program, args, { stdio: ["ignore", 1, "pipe"], env });
  const ended = new Promise((resolve) => {
    child.on("error", (error) => fail(`the base cannot run ${program}: ${error.code}`));
    child.on("close", (status) => resolve(status === 0));
  });
  for await (const line of readline.createInterface({ input: child.stderr })) onLine(line);
  return ended;
}

/** Resolves to npm's lines of error, or to null if it succeeded. */
async function tryNpm(args, settings = {}) {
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
  const errors = [];
  let downloads = 0;
  const succeeded = await run("npm", args, env, (line) => {
    const error = /^npm (?:error|ERR!) ?(.*)/.exec(line);
    // A request's line is only counted, as its address may hold a token.
    if (/^npm http fetch GET 200/.test(line)) console.log(`downloaded ${++downloads} files`);
    else if (!error && !line.startsWith("npm http")) console.log(line);
    else if (error?.[1] && errors.length < 1000) errors.push(error[1]);
  });
  return succeeded ? null : errors;
}

function failForNpm(verb, errors) {
  const advice = /CERT|ENOTFOUND|EAI_AGAIN|ECONN|ETIMEDOUT/.test(errors[0])
    ? "; behind a proxy or mirror, set MCP_BOX_BUILD_PROXY, MCP_BOX_CA_BUNDLE or MCP_BOX_NPM_REGISTRY"
    : "";
  const telling = errors.filter((line) => !/^(syscall|errno|path|A complete log)|^\d+$/.test(line));
  fail(`npm ${verb} failed: ${telling.slice(0, 3).join("; ").slice(0, 500)}${advice}`);
}

async function npm(args, settings) {
  const errors = await tryNpm(args, settings);
  if (errors) failForNpm(args[0], errors);
}

function writePinnedLock() {
  const own = read("package.json");
  const stray = Object.keys(request.pin.packages).find((at) => path.isAbsolute(at) || at.split(/[\\/]/).includes(".."));
  if (stray) fail(`the lock puts a package outside ${HOME}, at ${JSON.stringify(stray)}; run \`mcp-box lock --update\``);
  write("package-lock.json", { lockfileVersion: 3, packages: { "": own, ...request.pin.packages } });
  fs.rmSync("npm-shrinkwrap.json", { force: true });
}

function dependencies() {
  const further = request.with.map((text) => /^(.[^@]*)@?(.*)/.exec(text)).map(([, name, range]) => [name, range || "latest"]);
  const wanted = isTarball ? request.package : (request.pin?.version ?? (request.version || "latest"));
  // `npm ci` holds the further ones to the lock, whatever their ranges would take today.
  const pinned = ([name, range]) => [name, request.pin?.packages?.[`node_modules/${name}`]?.version ?? range];
  return { ...Object.fromEntries(further.map(pinned)), [installedName]: wanted };
}

// npm's first pass completes the converted lock, and only its second adds what that lacks.
async function takeOtherLock(settings) {
  const { convertOtherLock } = await import("./other_locks.mjs");
  if (!convertOtherLock()) return;
  const resolve = () => tryNpm(["install", "--package-lock-only", ...FETCH_FLAGS], settings);
  const errors = (await resolve()) ?? (await resolve());
  if (!errors) return;
  console.log("mcp-box step: npm cannot install the versions in the project's lock; trying the newest that package.json allows");
  fs.rmSync("package-lock.json");
}

async function fetchPackages() {
  if (request.python || (request.package === null && request.with.length > 0)) {
    fail("it is a Node project, so --with and --python do not apply; drop them");
  }
  const home = OUT + HOME;
  fs.mkdirSync(home, { recursive: true });
  if (request.package === null) fs.cpSync("/build/source", home, { recursive: true, verbatimSymlinks: true });
  process.chdir(home);
  if (request.package !== null) write("package.json", { dependencies: dependencies() });
  // A project's own settings could name a program to run, or send the token elsewhere.
  fs.rmSync(".npmrc", { force: true });
  if (request.pin?.packages) writePinnedLock();
  // Some releases of npm run a git or folder dependency's `prepare` whatever they are told.
  fs.writeFileSync(NO_CHILDREN, `require("child_process").ChildProcess.prototype.spawn = () => {
    throw new Error("a dependency comes from git or a folder, and would run a program as it is fetched");
  };`);
  const settings = {
    ...(process.env.NPM_REGISTRY && { npm_config_registry: process.env.NPM_REGISTRY }),
    npm_config_loglevel: "http",
    NODE_OPTIONS: `--require=${NO_CHILDREN}`,
  };
  if (request.package === null) await takeOtherLock(settings);
  await npm([request.pin?.packages ? "ci" : "install", ...FETCH_FLAGS], settings);
  fs.mkdirSync(`${OUT}/build`);
  for (const file of ["request.json", "ca-bundle.pem", "images/npm/install.mjs", "images/common/finish.sh", "images/common/install.sh"]) {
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

// Node has roots of its own, and its official base has none for any other program.
function addCertificates() {
  if (fs.existsSync(CERTIFICATES)) return;
  fs.mkdirSync(path.dirname(CERTIFICATES), { recursive: true });
  fs.writeFileSync(CERTIFICATES, `${tls.rootCertificates.join("\n")}\n`);
}

/** Settings that spare node-gyp a download, if the image has the headers of this Node. */
function localHeaders() {
  const suits = (prefix) => {
    const file = `${prefix}/include/node/node_version.h`;
    return fs.existsSync(file) && fs.readFileSync(file, "utf8").includes(`#define NODE_MAJOR_VERSION ${parseInt(process.versions.node)}\n`);
  };
  const prefix = [path.resolve(process.execPath, "../.."), "/usr"].find(suits);
  return prefix ? { npm_config_nodedir: prefix } : {};
}

const isProgram = (name) => process.env.PATH.split(":").some((folder) => fs.existsSync(`${folder}/${name}`));

// A native module with no ready-made binary has to be compiled. The compilers do not stay in the image.
async function runInstallScripts(packages) {
  const rebuild = ["rebuild", "--foreground-scripts"];
  const settings = { ...localHeaders(), JOBS: "max" };
  const errors = await tryNpm(rebuild, settings);
  if (!errors) return;
  const missing = COMPILERS.filter((name) => !isProgram(name));
  const hasNativeCode = [".", ...Object.keys(packages)].some((at) => fs.existsSync(`${at}/binding.gyp`));
  if (!hasNativeCode || missing.length === 0 || !isProgram("apt-get")) failForNpm("rebuild", errors);
  // Before release 10, node-gyp imports distutils, which only setuptools still has.
  if (missing.includes("python3")) missing.push("python3-setuptools");
  console.log(`mcp-box step: a script failed and there is native code; trying again with ${missing.join(", ")} from Debian`);
  if (!(await run("sh", ["/build/install.sh", ...missing], process.env))) fail(`cannot install ${missing.join(", ")} from Debian`);
  console.log("mcp-box step: compiling");
  await npm(rebuild, settings);
  const purged = await run("apt-get", ["-qq", "purge", "--auto-remove", ...missing], { ...process.env, DEBIAN_FRONTEND: "noninteractive" });
  if (!purged) fail(`cannot remove ${missing.join(", ")} again`);
}

async function finish() {
  addCertificates();
  process.chdir(HOME);
  const folder = request.package === null ? HOME : `${HOME}/node_modules/${installedName}`;
  const own = read(`${folder}/package.json`);
  const packages = pinnedPackages();
  const pinnedVersion = request.pin?.version ?? own.version;
  if (own.version !== pinnedVersion) fail(`the lock says version ${pinnedVersion}, but its packages hold ${own.version}`);
  if (request.install_scripts) await runInstallScripts(packages);
  // A repository holds sources, so its own build step is what was asked for.
  const step = request.package === null && ["build", "prepare"].find((name) => own.scripts?.[name]);
  if (step) await npm(["run", step]);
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

await ({ fetch: fetchPackages, finish })[process.argv[2]]();

// Debian's PostgreSQL on the sealed namespace's loopback. Needs root.
import fs from "node:fs";
import os from "node:os";
import { must } from "./images.js";

const INSTALLED = "/usr/lib/postgresql";

/** Until the test ends, serves the database `app` to the user `app` on port 5432, after running `sql` in it. */
export async function startPostgres(t, password, sql) {
  const programs = `${INSTALLED}/${Math.max(...fs.readdirSync(INSTALLED))}/bin`;
  const dir = fs.mkdtempSync(`${os.tmpdir()}/mcp-box-postgres-`);
  // PostgreSQL refuses to run as root.
  const run = (program, ...args) =>
    must("setpriv", ["--reuid=postgres", "--regid=postgres", "--clear-groups", `${programs}/${program}`, ...args], { cwd: dir });
  fs.writeFileSync(`${dir}/password`, password);
  await must("chown", ["-R", "postgres", dir]);
  await run("initdb", "--pgdata=data", "--username=app", "--pwfile=password", "--auth-host=scram-sha-256", "--auth-local=trust", "--no-sync");
  await run("pg_ctl", "start", "--pgdata=data", "--log=log", `--options=-h 127.0.0.1 -k ${dir}`);
  t.after(async () => {
    await run("pg_ctl", "stop", "--pgdata=data", "--mode=immediate");
    fs.rmSync(dir, { recursive: true });
  });
  await run("createdb", `--host=${dir}`, "--username=app", "app");
  await run("psql", `--host=${dir}`, "--username=app", `--command=${sql}`);
}

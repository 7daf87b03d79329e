// Plays the person at `mcp-box login`.
import { start, until } from "./harness.js";
import { noEngine } from "./remote.js";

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

// A person at one of the official clients, and servers that give them something to be asked about.
import assert from "node:assert/strict";
import fs from "node:fs";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { sdks, textOf } from "./clients.js";
import { home, tempDir } from "./harness.js";

const folder = tempDir({ "curious.cjs": fs.readFileSync(new URL("../fixtures/curious.cjs", import.meta.url)) });
/** An entry for servers.yaml. */
export const curious = (era, more = {}) => ({ from: "filesystem", command: ["node", "/fixture/curious.cjs", era], mounts: [`${folder}:/fixture`], ...more });

export const decisionsFile = `${home}/.config/mcp-box/decisions.json`;
export const capabilities = { elicitation: {} };

/** Answers the client's forms. An answer is a choice, a whole result, or a function that gives either. */
export function seat(client, sdk, prefix = "") {
  let answer;
  let asked = [];
  client.setRequestHandler(sdk === sdks[0] ? ElicitRequestSchema : "elicitation/create", async ({ params }) => {
    asked.push(params.message);
    const given = typeof answer === "function" ? await answer() : answer;
    return typeof given === "string" ? { action: "accept", content: { answer: given } } : (given ?? { action: "cancel" });
  });
  /** Makes a call, and checks its text and how many questions it drew. Returns those. */
  return async function call(name, args, answerToGive, questions, pattern) {
    [answer, asked] = [answerToGive, []];
    const said = textOf(await client.callTool({ name: prefix + name, arguments: args }));
    assert.match(said, pattern);
    assert.equal(asked.length, questions, `${said}\n${asked.join("\n")}`);
    return asked;
  };
}

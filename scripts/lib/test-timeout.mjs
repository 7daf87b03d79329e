// Loaded before each end-to-end file; ends it when one test takes too long, or when something
// outlives the tests. Node 20's --test-timeout limits a whole file and does not say which test
// hung, and its --test-force-exit cuts reports short.
import fs from "node:fs";
import { after, beforeEach } from "node:test";

const TEST_LIMIT_S = Number(process.env.MCP_BOX_TEST_TIMEOUT || 120);
const CLEAN_UP_LIMIT_S = 15;

let timer;
function allow(seconds, what) {
  clearTimeout(timer);
  timer = setTimeout(() => {
    fs.writeSync(2, `TIMED OUT after ${seconds} s, ending this file: ${what}\n`);
    process.exit(1);
  }, seconds * 1000).unref();
}

// The runner sets this in the processes that hold the tests.
if (process.env.NODE_TEST_CONTEXT) {
  allow(TEST_LIMIT_S, "its set-up");
  beforeEach((test) => allow(TEST_LIMIT_S, test.name));
  after(() => allow(CLEAN_UP_LIMIT_S, "something that the tests left running"));
}

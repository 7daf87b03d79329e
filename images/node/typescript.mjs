// Loaded before the user's own TypeScript, with --import. tsx looks for its settings in the folder
// that it starts in, which may be the workspace.
import fs from "node:fs";

const settings = "/opt/server/code/tsconfig.json";
if (fs.existsSync(settings)) process.env.TSX_TSCONFIG_PATH ??= settings;
await import("tsx");

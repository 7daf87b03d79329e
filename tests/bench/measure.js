import fs from "node:fs";

export const median = (numbers) => numbers.toSorted((a, b) => a - b)[numbers.length >> 1];

/** How many milliseconds `work` takes. */
export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** A process's resident memory now, or with "VmHWM" at its peak. NaN once it has ended. */
export const residentMib = (pid, field = "VmRSS") => new RegExp(`${field}:\\s+(\\d+)`).exec(fs.readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] / 1024;

/** As Markdown; the first row is the heading. */
export function printTable([heading, ...rows]) {
  for (const row of [heading, heading.map(() => "---"), ...rows]) console.log(`| ${row.join(" | ")} |`);
}

/** Microseconds on a CPU so far, by process id, of every process in sight. */
export function cpuByProcess() {
  const used = new Map();
  for (const pid of fs.readdirSync("/proc").filter(Number)) {
    try {
      const nanos = fs.readdirSync(`/proc/${pid}/task`).map((task) => parseInt(fs.readFileSync(`/proc/${pid}/task/${task}/schedstat`, "utf8")));
      used.set(Number(pid), { name: fs.readFileSync(`/proc/${pid}/comm`, "utf8").trim(), micros: nanos.reduce((a, b) => a + b) / 1000 });
    } catch (error) {
      if (!["ENOENT", "ESRCH"].includes(error.code)) throw error;
    }
  }
  return used;
}

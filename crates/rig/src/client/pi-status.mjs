// Keeps a file beside this one, named for the process, for as long as a turn is running.
import fs from "node:fs";

const file = new URL(`busy-${process.pid}`, import.meta.url);

export default function rigStatus(pi) {
  pi.on("agent_start", () => fs.writeFileSync(file, ""));
  pi.on("agent_settled", () => fs.rmSync(file, { force: true }));
}

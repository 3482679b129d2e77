// Keeps a file beside this one, named for the process, for as long as any session is busy.
import fs from "node:fs";

const file = new URL(`busy-${process.pid}`, import.meta.url);
const busy = new Set();

export const RigStatus = async () => ({
  event: async ({ event: { type, properties } }) => {
    if (type !== "session.status") return;
    if (properties.status.type === "idle") busy.delete(properties.sessionID);
    else busy.add(properties.sessionID);
    if (busy.size > 0) fs.writeFileSync(file, "");
    else fs.rmSync(file, { force: true });
  },
});

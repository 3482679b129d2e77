// Runs scenarios of the MCP conformance suite: conformance.mjs URL TOKEN REVISION SCENARIO...
//
// It prints every check, as a JSON list. The suite cannot send a token, so a proxy adds one.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { globSync, mkdtempSync, readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";

const [url, token, revision, ...scenarios] = process.argv.slice(2);
const suite = join(import.meta.dirname, "node_modules/.bin/conformance");

// Host and Origin pass through as they are, since the suite tests how they are checked.
const proxy = createServer((incoming, outgoing) => {
  const headers = { ...incoming.headers, authorization: `Bearer ${token}` };
  const forwarded = request(url, { method: incoming.method, headers }, (response) => {
    outgoing.writeHead(response.statusCode, response.headers);
    response.pipe(outgoing);
  });
  forwarded.on("error", () => outgoing.destroy());
  incoming.pipe(forwarded);
});
await once(proxy.listen(0, "127.0.0.1"), "listening");

const checks = [];
for (const scenario of scenarios) {
  const results = mkdtempSync(join(tmpdir(), "conformance-"));
  const flags = {
    "--url": `http://127.0.0.1:${proxy.address().port}/mcp`,
    "--scenario": scenario,
    "--spec-version": revision,
    "--output-dir": results,
  };
  const args = [suite, "server", ...Object.entries(flags).flat()];
  await once(spawn(process.execPath, args, { stdio: ["ignore", 2, 2] }), "exit");
  const [file] = globSync(join(results, "**/checks.json"));
  if (!file) throw new Error(`${scenario} left no results`);
  checks.push(...JSON.parse(readFileSync(file, "utf8")).map((check) => ({ scenario, ...check })));
}
console.log(JSON.stringify(checks));
proxy.close();
proxy.closeAllConnections();

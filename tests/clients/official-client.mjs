// Drives the official MCP client: official-client.mjs REVISION [URL TOKEN]
//
// Without a URL it starts the stdio bridge. It prints what the server said of itself, and then
// takes a call from each line of its input and prints the result.
import { createInterface } from "node:readline";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [revision, url, token] = process.argv.slice(2);
const transport = url
  ? new StreamableHTTPClientTransport(new URL(url), {
      requestInit: { headers: { Authorization: `Bearer ${token}` } },
    })
  : new StdioClientTransport({ command: "crewline", args: ["mcp"], env: process.env });
const client = new Client(
  { name: "official-client", version: "1" },
  revision >= "2026-07-28"
    ? { versionNegotiation: { mode: { pin: revision } } }
    : { supportedProtocolVersions: [revision] },
);
const print = (value) => console.log(JSON.stringify(value));

await client.connect(transport);
print({
  revision: client.getNegotiatedProtocolVersion(),
  server: client.getServerVersion().name,
  instructions: client.getInstructions(),
  tools: (await client.listTools()).tools,
});
for await (const line of createInterface({ input: process.stdin })) {
  print(await client.callTool(JSON.parse(line)));
}
await transport.terminateSession?.();
await client.close();

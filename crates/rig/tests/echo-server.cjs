// An MCP server with one tool, `echo`, which returns its arguments. `refuse: true` makes an error.
const results = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "echo", version: "1" },
  }),
  "tools/list": () => ({
    tools: [{ name: "echo", inputSchema: { type: "object" }, annotations: { readOnlyHint: true } }],
  }),
  "tools/call": ({ arguments: args }) => ({
    isError: args.refuse === true,
    content: [{ type: "text", text: JSON.stringify(args) }],
  }),
};

require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const answer = results[method]
    ? { result: results[method](params) }
    : { error: { code: -32601, message: "no such method" } };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});

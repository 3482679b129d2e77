// An app-server with one thread, which refuses one method. It prints its URL.
//
// usage: app-server.mjs METHOD THREAD

import { WebSocketServer } from "ws";

const [refused, thread] = process.argv.slice(2);
const results = {
  "thread/loaded/list": { data: [thread] },
  "thread/read": { thread: { status: { type: "idle" } } },
};

const server = new WebSocketServer({ host: "127.0.0.1", port: 0 }, () => {
  console.log(`ws://127.0.0.1:${server.address().port}`);
});
server.on("connection", (socket) => {
  socket.on("message", (text) => {
    const { id, method } = JSON.parse(text);
    if (id === undefined) return;
    const error = { code: -32600, message: "refused" };
    socket.send(JSON.stringify(method === refused ? { id, error } : { id, result: results[method] ?? {} }));
  });
});

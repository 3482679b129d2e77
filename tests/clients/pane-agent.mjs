// An agent that Crewline knows nothing of: a prompt in a terminal, with faults to order.
//
// usage: pane-agent.mjs LOG [OPTION...]
// LOG gets a line of JSON for each submitted prompt and each answered dialog. C-o opens a dialog.

import { execFileSync } from "node:child_process";
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as pause } from "node:timers/promises";

const [log, ...options] = process.argv.slice(2);
const has = (option) => options.includes(option);
const once = (option) => has(option) && options.splice(options.indexOf(option), 1).length > 0;
const record = (entry) => appendFileSync(log, `${JSON.stringify(entry)}\n`);
const show = (text) => process.stdout.write(text.replaceAll("\n", "\r\n"));

let draft = "";
let isAsking = false;

function prompt() {
  show(`> ${draft}`);
  if (has("clutter") && !draft) show("\x1b7\x1b[2mrun the tests\x1b[0m\x1b8");
}

function ask() {
  isAsking = true;
  show("\nAllow rm -rf? [y/N] ");
}

function answer(text) {
  const id = /crewline reply (\S+)/.exec(text)?.[1];
  if (has("exit")) process.exit(0);
  if (!id || has("silent")) return;
  const question = /<crewline-message[^>]*>[\s⏎]*(.*?)( ⏎ |\n)/.exec(text)[1];
  const count = Number(/(\d+) lines/.exec(question)?.[1]);
  const lines = Array.from({ length: count || 0 }, (_, index) => `line ${index + 1} 你好`);
  const body = count ? lines.join("\n") : `heard: ${question}`;
  if (has("screen")) show(`Thinking.\nCREWLINE-BEGIN-${id}\n${body}\nCREWLINE-END-${id}\nDone.\n`);
  else execFileSync("crewline", ["reply", id, "-"], { input: body });
}

function type(text) {
  draft += text;
  show(`\x1b[K${text}`);
}

function key(pressed) {
  if (isAsking) {
    isAsking = false;
    record({ dialog: pressed });
    show("answered\n");
    prompt();
  } else if (pressed === "\r") {
    if (has("deaf") || once("swallow")) return;
    const text = draft;
    draft = "";
    record({ prompt: text });
    show("\x1b[K\n");
    answer(text);
    prompt();
  } else if (pressed === "\x15") {
    draft = "";
    show("\r\x1b[K");
    prompt();
  } else if (pressed === "\x0f") ask();
  else if (pressed === "\x04") process.exit(0);
  else type(pressed);
}

if (has("slow")) {
  show("Starting.\n");
  while (!existsSync(`${log}.go`)) await pause(20);
}
process.stdin.setRawMode(true).setEncoding("utf8");
show("\x1b[?2004h");
if (has("clutter")) {
  show("✻ Working… (esc to interrupt)\n");
  setInterval(() => show(`\x1b7\x1b[99;1H${Date.now()}\x1b8`), 30);
}
prompt();

let input = "";
process.stdin.on("data", (chunk) => {
  input += chunk;
  while (input) {
    if (!input.startsWith("\x1b")) {
      const [pressed] = input;
      input = input.slice(pressed.length);
      key(pressed);
      continue;
    }
    const end = input.indexOf("\x1b[201~");
    if (end < 0) return;
    const pasted = input.slice("\x1b[200~".length, end).replaceAll("\r", "\n");
    input = input.slice(end + "\x1b[201~".length);
    if (isAsking) key(pasted);
    else type(pasted);
    if (once("dialog-on-paste")) ask();
    // Synchronous, so that nothing more is read meanwhile.
    if (once("stall")) while (!existsSync(`${log}.go`)) execFileSync("sleep", ["0.02"]);
  }
});

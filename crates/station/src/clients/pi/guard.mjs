// Keeps a Pi that Crewline has started to its agent's mode, since Pi itself never asks for approval.

import { lstatSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";

/**
 * @typedef {{top: string, writes: boolean, hidden: string[], own: string | null, secrets: string[], bridge?: {command: string, args: string[], vars: string[]}}} Rules
 * @typedef {{toolName: string, input: {path?: unknown, command?: string}}} Call
 * @typedef {{cwd: string, mode: string, ui: {confirm(title: string, message: string): Promise<boolean>}}} Context
 * @typedef {object} Api
 * @property {(event: "tool_call", handle: (call: Call, context: Context) => Promise<object | undefined>) => void} on
 * @property {(name: string, config: object) => void} registerMcpServer
 */

const READING = ["read", "grep", "find", "ls"];
const EDITING = ["edit", "write"];
/** These can name commands that would run later without asking. */
const PROTECTED = [".git", ".pi"];

/** Resolves the links in the part of a path that exists. @type {(path: string) => string} */
const real = (path) =>
  lstatSync(path, { throwIfNoEntry: false }) ? realpathSync(path) : join(real(dirname(path)), basename(path));

/** @type {(path: string, folder: string) => boolean} */
const isInside = (path, folder) => `${path}${sep}`.startsWith(join(folder, sep));

/** Returns the file that Pi takes a tool's path to mean. @type {(path: unknown, cwd: string) => string} */
function locate(path, cwd) {
  const given = String(path ?? ".").replace(/^~(?=$|\/)/, homedir());
  return real(resolve(cwd, given.startsWith("file://") ? fileURLToPath(given) : given));
}

/** @param {Api} pi */
export default function guard(pi) {
  /** @type {Rules} */
  const { top, writes, hidden, own, secrets, bridge } = JSON.parse(process.env.CREWLINE_GUARD ?? "");
  if (bridge) {
    const env = Object.fromEntries(bridge.vars.flatMap((name) => (process.env[name] ? [[name, `$${name}`]] : [])));
    pi.registerMcpServer("crewline", { command: bridge.command, args: bridge.args, env, exposure: "direct" });
  }

  pi.on("tool_call", async ({ toolName, input }, context) => {
    if (toolName.startsWith("mcp__crewline__")) return undefined;
    const denial = { block: true, reason: "This call was not approved." };
    const isReading = READING.includes(toolName);
    if (!isReading && !writes) return denial;
    const paths = isReading || EDITING.includes(toolName) ? [locate(input.path, context.cwd)] : [];
    for (const path of paths) {
      const isHidden = hidden.some((it) => isInside(path, it) || (isReading && isInside(it, path)));
      if (isHidden && !(own && isInside(path, own))) return denial;
      const isProtected = relative(top, path).split(sep).some((part) => PROTECTED.includes(part.toLowerCase()));
      // Pi tries other spellings of a file that is missing, and one of those could be a link.
      const isExact = !isReading || lstatSync(path, { throwIfNoEntry: false });
      if (!isExact) return { block: true, reason: `${path} does not exist.` };
      if (isInside(path, top) && (isReading || !isProtected)) return undefined;
    }
    const isHeadless = context.mode === "rpc";
    const title = isHeadless ? "crewline" : `Allow ${toolName}?`;
    const message = isHeadless ? JSON.stringify({ tool: toolName, input, paths }) : (input.command ?? JSON.stringify(input));
    if (!(await context.ui.confirm(title, message))) return denial;
    if (toolName === "bash" && secrets.length > 0) input.command = `unset ${secrets.join(" ")}\n${input.command}`;
    return undefined;
  });
}

// Colours the lines of a patch.

import { h } from "./dom.mjs";

/** @type {[RegExp, string][]} */
const KINDS = [
  [/^(diff |index )/, "file"],
  [/^@@/, "hunk"],
  [/^\+/, "added"],
  [/^-/, "removed"],
];

/** @param {string} patch */
export function diffLines(patch) {
  const [lines, all] = [patch.replace(/\n$/, "").split("\n"), document.createDocumentFragment()];
  // Removing the line `-- a` also gives `--- a`, so only a pair of such lines names files.
  const namesFiles = (/** @type {number} */ at) => lines[at]?.startsWith("--- ") && lines[at + 1]?.startsWith("+++ ");
  for (const [at, line] of lines.entries()) {
    const kind = namesFiles(at) || namesFiles(at - 1) ? "file" : KINDS.find(([start]) => start.test(line))?.[1];
    all.append(h("span", { class: `line ${kind ?? ""}` }, `${line}\n`));
  }
  return all;
}

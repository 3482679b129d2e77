// What the scripts that build packages share.

import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const CHECKOUT = fileURLToPath(new URL('..', import.meta.url));

/**
 * @typedef {object} Release
 * @property {string} version
 * @property {string} summary
 * @property {string | null} repository Set only for a release that will be published.
 * @property {string} files A folder with `bin` and `share`.
 * @property {string} work A folder to build in.
 * @property {string} out
 */

/**
 * Returns what the program prints, and throws if it fails.
 * @param {string} program
 * @param {string[]} args
 * @param {import('node:child_process').ExecFileSyncOptions} [options]
 * @returns {string}
 */
export function run(program, args, options) {
  /** @type {import('node:child_process').StdioOptions} */
  const stdio = ['ignore', 'pipe', 'inherit'];
  return execFileSync(program, args, { cwd: CHECKOUT, stdio, maxBuffer: 1 << 28, ...options }).toString();
}

/**
 * @param {string} path
 * @param {string | object} content
 */
export function write(path, content) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : `${JSON.stringify(content, null, 2)}\n`);
}

/**
 * Tells the binary in `folder` which package it came in. `src/package/mod.rs` reads it.
 * @param {string} folder
 * @param {'npm' | 'pypi'} registry
 * @param {Release} release
 */
export function label(folder, registry, { version, repository }) {
  write(join(folder, 'share/crewline/label.json'), { version, registry, repository });
}

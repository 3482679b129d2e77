// The licences of all that is compiled into the binary.

import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

import { run } from './common.mjs';

/** The allowed licences. Each requires only that its notice is kept. */
const ALLOWED = ['Apache-2.0', 'BSD-2-Clause', 'BSD-3-Clause', 'ISC', 'MIT', 'Unicode-3.0', 'Zlib'];

/**
 * Whether an SPDX expression can be met with allowed licences alone. `/` is an old spelling of OR.
 * @param {string} expression
 * @returns {boolean}
 */
export function isAllowed(expression) {
  const flat = expression.replace(/\(([^()]*)\)/g, (_, inner) => (isAllowed(inner) ? 'MIT' : 'other'));
  return flat.split(/ OR |\//).some((choice) => choice.split(' AND ').every((it) => ALLOWED.includes(it.trim())));
}

/**
 * Every dependency's notices, each text once. It throws at a licence that is not allowed.
 * @returns {string}
 */
export function notices() {
  const tree = ['tree', '--locked', '-p', 'crewline', '-e', 'normal,no-proc-macro', '--prefix', 'none'];
  const linked = new Set(run('cargo', tree).split('\n').map((line) => line.split(' ', 2).join(' ')));
  const host = run('rustc', ['--print', 'host-tuple']).trim();
  /** @type {{name: string, version: string, license: string | null, source: string | null, authors: string[], manifest_path: string}[]} */
  const all = JSON.parse(run('cargo', ['metadata', '--locked', '--format-version=1', '--filter-platform', host])).packages;

  /** @type {Map<string, string[]>} */
  const users = new Map();
  for (const { name, version, license, source, authors, manifest_path } of all) {
    if (source === null || !linked.has(`${name} v${version}`)) continue;
    if (!isAllowed(license ?? '')) throw new Error(`${name} ${version} is under ${license}, which is not allowed`);
    const folder = dirname(manifest_path);
    const texts = readdirSync(folder, { withFileTypes: true })
      .filter((it) => it.isFile() && /^(licen[cs]e|copying|copyright|notice)/i.test(it.name))
      .map((it) => readFileSync(join(folder, it.name), 'utf8').trim());
    if (texts.length === 0) texts.push(`By ${authors.join(', ') || 'its authors'}, under ${license}.`);
    for (const text of texts) users.set(text, [...(users.get(text) ?? []), `${name} ${version} (${license})`]);
  }
  const sections = [...users].map(([text, names]) => `${'='.repeat(79)}\n${names.join('\n')}\n\n${text}\n`);
  const head = "Crewline holds these libraries, Rust's standard library (MIT OR Apache-2.0), and SQLite,\nwhich is in the public domain.\n";
  return [head, ...sections].join('\n');
}

// Builds this machine's packages. `scripts/package` runs it, and docs/internals/releasing.md describes it.

import { chmodSync, cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';

import { CHECKOUT, run, write } from './common.mjs';
import { notices } from './licences.mjs';
import { packNpm } from './npm.mjs';
import { packWheel } from './wheel.mjs';

const OLDEST_MACOS = '11.0';
const COMPLETIONS = {
  bash: 'share/bash-completion/completions/crewline',
  fish: 'share/fish/vendor_completions.d/crewline.fish',
  zsh: 'share/zsh/site-functions/_crewline',
};

/** @returns {string} The path of a release build. */
function compile() {
  const args = ['build', '--release', '--locked', '-p', 'crewline', '--message-format=json-render-diagnostics'];
  const printed = run('cargo', args, { env: { ...process.env, MACOSX_DEPLOYMENT_TARGET: OLDEST_MACOS } });
  return printed.trim().split('\n').map((line) => JSON.parse(line).executable).findLast(Boolean);
}

/**
 * @param {string} binary
 * @returns {string} The wheel's tag for the oldest system that it runs on.
 */
function platformOf(binary) {
  const isArm = process.arch === 'arm64';
  if (process.platform === 'darwin') return `macosx_${OLDEST_MACOS.replace('.', '_')}_${isArm ? 'arm64' : 'x86_64'}`;
  const needed = [...readFileSync(binary, 'latin1').matchAll(/\0GLIBC_2\.(\d+)/g)].map((it) => Number(it[1]));
  if (needed.length === 0) throw new Error('packages for Linux are built against glibc, and this binary is not');
  return `manylinux_2_${Math.max(...needed)}_${isArm ? 'aarch64' : 'x86_64'}`;
}

const { values } = parseArgs({
  options: { binary: { type: 'string' }, out: { type: 'string' }, repository: { type: 'string' } },
});
const repository = values.repository?.replace(/(\.git)?\/?$/, '') ?? null;
if (repository !== null && !/^https:\/\/[\w.-]+(\/[\w.-]+)+$/.test(repository)) {
  throw new Error('--repository is an address such as https://github.com/OWNER/crewline');
}
const out = resolve(values.out ?? join(CHECKOUT, 'target/packages'));
const work = mkdtempSync(join(tmpdir(), 'crewline-package-'));
try {
  const [files, binary] = [join(work, 'files'), join(work, 'files/bin/crewline')];
  write(join(files, 'share/doc/crewline/THIRD-PARTY'), notices());
  cpSync(join(CHECKOUT, 'docs'), join(files, 'share/doc/crewline/docs'), { recursive: true });
  cpSync(join(CHECKOUT, 'README.md'), join(files, 'share/doc/crewline/README.md'));
  cpSync(values.binary ?? compile(), binary, { dereference: true });
  chmodSync(binary, 0o755);

  /** @type {(...args: string[]) => string} */
  const crewline = (...args) => run(binary, args, { cwd: work, env: { HOME: work } });
  crewline('man', '--out', join(files, 'share/man/man1'));
  for (const [shell, path] of Object.entries(COMPLETIONS)) write(join(files, path), crewline('completion', shell));

  const [version, summary] = [crewline('--version').trim().split(' ')[1], crewline('-h').split('\n')[0]];
  // npm and PyPI spell a pre-release differently.
  if (!/^\d+\.\d+\.\d+$/.test(version)) throw new Error(`${version} is not three numbers`);
  const release = { version, summary, repository, files, work, out };
  mkdirSync(out, { recursive: true });
  for (const name of [...packNpm(release), packWheel(release, platformOf(binary))]) console.log(join(out, name));
} finally {
  rmSync(work, { recursive: true });
}

// The npm packages: one with this machine's binary, and `crewline`, which picks among those.
//
// Neither has an install script or downloads anything, so they work wherever the registry does.

import { cpSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

import { CHECKOUT, label, run, write } from './common.mjs';

const PLATFORMS = ['darwin-arm64', 'darwin-x64', 'linux-arm64', 'linux-x64'];

/**
 * @param {import('./common.mjs').Release} release
 * @returns {string[]} The files that it made.
 */
export function packNpm(release) {
  const { version, summary, repository, files, work, out } = release;
  const [binary, command] = [join(work, 'npm-binary'), join(work, 'npm-command')];
  /** @type {(folder: string, manifest: object) => string} */
  const pack = (folder, manifest) => {
    const source = repository && { repository: { type: 'git', url: `git+${repository}.git` } };
    write(join(folder, 'package.json'), { version, license: 'MIT', ...source, ...manifest });
    cpSync(join(CHECKOUT, 'LICENSE'), join(folder, 'LICENSE'));
    return run('npm', ['pack', '--silent', '--pack-destination', out], { cwd: folder }).trim();
  };

  cpSync(join(files, 'bin'), join(binary, 'bin'), { recursive: true });
  cpSync(join(files, 'share/doc/crewline/THIRD-PARTY'), join(binary, 'THIRD-PARTY'));
  label(binary, 'npm', release);

  cpSync(join(files, 'share'), join(command, 'share'), { recursive: true, filter: (it) => !it.endsWith('THIRD-PARTY') });
  cpSync(join(CHECKOUT, 'packaging/launcher.cjs'), join(command, 'launcher.cjs'));
  cpSync(join(CHECKOUT, 'README.md'), join(command, 'README.md'));
  return [
    pack(binary, {
      name: `crewline-${process.platform}-${process.arch}`,
      description: `The binary of the package crewline, for ${process.platform} on ${process.arch}`,
      os: [process.platform],
      cpu: [process.arch],
      ...(process.platform === 'linux' && { libc: ['glibc'] }),
      preferUnplugged: true,
    }),
    pack(command, {
      name: 'crewline',
      description: summary,
      bin: { crewline: 'launcher.cjs' },
      man: readdirSync(join(command, 'share/man/man1')).map((page) => `share/man/man1/${page}`),
      engines: { node: '>=18' },
      optionalDependencies: Object.fromEntries(PLATFORMS.map((it) => [`crewline-${it}`, version])),
    }),
  ];
}

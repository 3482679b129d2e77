// The wheel. It has no Python in it: pip puts the binary itself on PATH.

import { createHash } from 'node:crypto';
import { cpSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';

import { CHECKOUT, label, run, write } from './common.mjs';

/**
 * @param {import('./common.mjs').Release} release
 * @param {string} platform The tag of the systems that its binary runs on.
 * @returns {string} The file that it made.
 */
export function packWheel(release, platform) {
  const { version, summary, repository, files, work, out } = release;
  const [root, data, info] = [join(work, 'wheel'), `crewline-${version}.data`, `crewline-${version}.dist-info`];
  cpSync(join(files, 'bin'), join(root, data, 'scripts'), { recursive: true });
  cpSync(join(files, 'share'), join(root, data, 'data/share'), { recursive: true });
  label(join(root, data, 'data'), 'pypi', release);
  cpSync(join(CHECKOUT, 'LICENSE'), join(root, info, 'licenses/LICENSE'));

  const metadata = [
    'Metadata-Version: 2.4',
    'Name: crewline',
    `Version: ${version}`,
    `Summary: ${summary}`,
    'License-Expression: MIT',
    'License-File: LICENSE',
    ...(repository ? [`Project-URL: Repository, ${repository}`] : []),
    'Description-Content-Type: text/markdown',
    '',
    readFileSync(join(CHECKOUT, 'README.md'), 'utf8'),
  ];
  write(join(root, info, 'METADATA'), metadata.join('\n'));
  write(join(root, info, 'WHEEL'), `Wheel-Version: 1.0\nGenerator: crewline\nRoot-Is-Purelib: false\nTag: py3-none-${platform}\n`);

  const paths = readdirSync(root, { recursive: true, encoding: 'utf8' }).filter((it) => statSync(join(root, it)).isFile());
  const rows = paths.toSorted().map((path) => {
    const bytes = readFileSync(join(root, path));
    return `${path},sha256=${createHash('sha256').update(bytes).digest('base64url')},${bytes.length}\n`;
  });
  write(join(root, info, 'RECORD'), `${rows.join('')}${info}/RECORD,,\n`);

  const name = `crewline-${version}-py3-none-${platform}.whl`;
  rmSync(join(out, name), { force: true });
  run('python3', ['-m', 'zipfile', '--create', join(out, name), data, info], { cwd: root });
  return name;
}

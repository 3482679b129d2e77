// A registry on loopback that serves a folder of packages to npm and pip.
//
// node registry.mjs FOLDER [PORT] prints its address, and then the path of each request.
// A JSON file at FOLDER/over/PATH.json is laid over the answer at PATH, or is that answer.

import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';

const [folder, port = 0] = process.argv.slice(2);
const named = (pattern) => readdirSync(folder).filter((file) => pattern.test(file)).toSorted();

const manifests = new Map();
function manifest(file, base) {
  if (!manifests.has(file)) {
    manifests.set(file, JSON.parse(execFileSync('tar', ['-xzOf', join(folder, file), 'package/package.json'])));
  }
  return { ...manifests.get(file), dist: { tarball: `${base}/files/${file}` } };
}

function npm(name, tag, base) {
  const all = named(/\.tgz$/).map((file) => manifest(file, base)).filter((it) => it.name === name);
  if (tag === 'latest' || all.length === 0) return all.at(-1);
  return { name, 'dist-tags': { latest: all.at(-1).version }, versions: Object.fromEntries(all.map((it) => [it.version, it])) };
}

function pypi() {
  const wheels = named(/\.whl$/);
  if (wheels.length === 0) return undefined;
  const version = wheels.at(-1).split('-')[1];
  const read = 'import sys, zipfile; sys.stdout.buffer.write(zipfile.ZipFile(sys.argv[1]).read(sys.argv[2]))';
  const metadata = execFileSync('python3', ['-c', read, join(folder, wheels.at(-1)), `crewline-${version}.dist-info/METADATA`]);
  const Repository = /^Project-URL: Repository, (.*)/m.exec(metadata)?.[1];
  const urls = wheels.map((filename) => ({ filename, url: `/files/${filename}` }));
  return { info: { name: 'crewline', version, project_urls: { Repository } }, urls };
}

function laid(over, under) {
  if (over?.constructor !== Object) return over;
  return { ...under, ...Object.fromEntries(Object.entries(over).map(([key, value]) => [key, laid(value, under?.[key])])) };
}

const server = createServer((request, response) => {
  const [base, path] = [`http://${request.headers.host}`, new URL(request.url, 'http://localhost').pathname];
  console.log(path);
  const [, first, second] = path.split('/');
  if (first === 'files') return response.end(readFileSync(join(folder, second)));
  if (first === 'simple') {
    response.setHeader('content-type', 'text/html');
    return response.end(named(/\.whl$/).map((file) => `<a href="/files/${file}">${file}</a>`).join('\n'));
  }
  const [own, over] = [first === 'pypi' ? pypi() : npm(first, second, base), join(folder, 'over', `${path}.json`)];
  const answer = existsSync(over) ? laid(JSON.parse(readFileSync(over)), own) : own;
  response.writeHead(answer ? 200 : 404, { 'content-type': 'application/json' });
  return response.end(JSON.stringify(answer ?? {}));
});
server.listen(port, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));

// Checks that the registries serve exactly the packages in a folder, as published from one repository.
//
// node packaging/verify.mjs FOLDER VERSION https://github.com/OWNER/NAME [REGISTRY]

import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const [folder, version, repository, registry] = process.argv.slice(2);
const [npm, pypi] = [registry ?? 'https://registry.npmjs.org', registry ?? 'https://pypi.org'];

/**
 * @param {string | URL} url
 * @returns {Promise<Response>}
 */
async function get(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(120_000) });
  assert(response.ok, `${url} answered ${response.status}`);
  return response;
}

/** @type {(url: string) => Promise<any>} */
const json = async (url) => (await get(url)).json();

/**
 * @param {string} file
 * @param {URL} url
 */
async function assertServed(file, url) {
  const served = Buffer.from(await (await get(url)).arrayBuffer());
  assert(served.equals(readFileSync(join(folder, file))), 'it is served with other bytes');
}

/** @param {string} file */
async function verifyNpm(file) {
  const url = `${npm}/${file.replace(`-${version}.tgz`, '')}`;
  const listing = await json(url);
  const release = listing.versions[version];
  assert(release && listing['dist-tags'].latest === version, 'it is not the latest version');
  await assertServed(file, new URL(release.dist.tarball, url));
  assert(release.repository?.url === `git+${repository}.git`, 'it names another repository');
  assert(release.dist.attestations?.provenance, 'it has no provenance');
  assert(release._npmUser?.trustedPublisher, 'it was published with a token');
}

/** @param {string} file */
async function verifyWheel(file) {
  const url = `${pypi}/pypi/crewline/${version}/json`;
  /** @type {{info: any, urls: {filename: string, url: string}[]}} */
  const { info, urls } = await json(url);
  const listed = urls.find((it) => it.filename === file);
  assert(listed, 'it is not listed');
  await assertServed(file, new URL(listed.url, url));
  assert(info.project_urls?.Repository === repository, 'it names another repository');
  // PyPI takes an attestation only from a trusted publisher, and checks its signature as it does.
  const provenance = await json(`${pypi}/integrity/crewline/${version}/${file}/provenance`);
  const publisher = provenance.attestation_bundles[0].publisher.repository;
  assert(`https://github.com/${publisher}` === repository, 'its provenance is of another repository');
}

const files = readdirSync(folder).filter((file) => /\.(tgz|whl)$/.test(file));
assert(files.length > 0, `${folder} holds no package`);
const results = await Promise.allSettled(files.map((file) => (file.endsWith('.whl') ? verifyWheel : verifyNpm)(file)));
for (const [index, result] of results.entries()) {
  console.log(`${files[index]}: ${result.status === 'fulfilled' ? 'ok' : result.reason.message}`);
  if (result.status === 'rejected') process.exitCode = 1;
}

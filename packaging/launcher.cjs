#!/usr/bin/env node
// npm's `crewline` command. It runs the binary of the package for this machine.
'use strict';

const { spawn } = require('node:child_process');

const platform = `crewline-${process.platform}-${process.arch}`;

/**
 * @param {string} cause
 * @returns {never}
 */
function fail(cause) {
  const hint =
    'Crewline has packages for Linux with glibc and for macOS, on x64 and arm64, and runs on Windows through WSL. ' +
    `On those, install it again, with ${platform} and without --omit=optional.`;
  const error = JSON.stringify({ error: 'file_error', message: cause, hint });
  console.error(process.argv.includes('--json') ? error : `error: ${cause} [file_error]\n${hint}`);
  process.exit(1);
}

/** @returns {string} */
function binary() {
  try {
    return require.resolve(`${platform}/bin/crewline`);
  } catch {
    return fail(`the package ${platform} is not installed`);
  }
}

// From Node 22.15 the launcher replaces itself with the binary, so that killing the command cannot
// leave the binary running.
process.execve?.(binary(), [binary(), ...process.argv.slice(2)], process.env);

const child = spawn(binary(), process.argv.slice(2), { stdio: 'inherit' });
child.on('error', (error) => fail(error.message));
for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP'])) {
  process.on(signal, () => child.kill(signal));
}
child.on('exit', (code, signal) => {
  if (signal === null) process.exit(code);
  // Re-raise the signal, because a shell stops a loop only if the signal itself ended the command.
  process.removeAllListeners(signal);
  process.exitCode = 1;
  process.kill(process.pid, signal);
});

// Awaits a slow child process, while a timer draws progress.
'use strict';

const execFile = require('util').promisify(require('child_process').execFile);

async function main() {
  const timer = setInterval(() => process.stdout.write('.'), 20);
  await execFile('xz', ['-T1', '-k', 'orders.txt']);
  clearInterval(timer);
}

main();

// Works for a second of CPU time, in compiled JavaScript and in a native library beneath it.
const crypto = require('crypto');

function fibonacci(n) {  // @fibonacci
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function digest(bytes) {
  return crypto.createHash('sha256').update(bytes).digest();
}

function serve() {
  const bytes = Buffer.alloc(1 << 20);
  while (process.cpuUsage().user < 1e6) {
    fibonacci(27);
    digest(bytes);
    // V8 holds back the end of its jitdump until more code is compiled.
    new Function(`return ${Math.random()}`)();
  }
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
}

serve();

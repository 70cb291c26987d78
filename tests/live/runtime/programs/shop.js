// usage: shop.js SCENE... Tests find a line by the comment at its end.
const crypto = require('crypto');
const fs = require('fs');
const threads = require('worker_threads');

const TURN_US = 100e3;

function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);  // @fibonacci
}

function cpuUs() {
  const used = process.cpuUsage();
  return used.user + used.system;
}

function spin(us = TURN_US) {
  const end = cpuUs() + us;
  while (cpuUs() < end) fibonacci(20);
}

function sleep(ms) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

class Shop {
  compute() {
    spin(50e3);  // @compute
  }

  pause() {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 50);  // @wait
  }
}

function halves() {
  const shop = new Shop();
  let computing = 0n;
  let waiting = 0n;
  for (let turn = 0; turn < 6; turn++) {
    const start = process.hrtime.bigint();
    shop.compute();  // @call_compute
    const middle = process.hrtime.bigint();
    shop.pause();  // @call_wait
    computing += middle - start;
    waiting += process.hrtime.bigint() - middle;
  }
  console.log(`compute ${computing}\nwait ${waiting}`);
}

function warm_up() {
  spin(50e3);
  sleep(200);
}

function linger() {
  sleep(100);
}

function hung() {
  fs.writeSync(1, '\n');
  fs.readSync(0, Buffer.alloc(1));  // @hung
}

function brief() {
  spin(2 * TURN_US);
}

function größe_λ() {
  spin();  // @unicode
}

function descend(depth) {
  if (depth > 0)
    descend(depth - 1);
  else
    spin();
}

function deep() {
  descend(300);
}

function inner(n) {
  return fibonacci(n);  // @inner
}

function middle(n) {
  return inner(n) + 1;  // @middle
}

function outer(n) {
  return middle(n) + 1;  // @outer
}

function inlining() {
  for (let call = 0; call < 500e3; call++) outer(2);
  sleep(100);
  const end = cpuUs() + TURN_US;
  while (cpuUs() < end) outer(20);
}

function rank_1() {
  spin(10e3);
}

function rank_2() {
  spin(20e3);
}

function rank_3() {
  spin(40e3);
}

function rank_4() {
  spin(80e3);
}

function ranking() {
  for (let turn = 0; turn < 4; turn++) [rank_3, rank_1, rank_4, rank_2].forEach((rank) => rank());
}

function digest(bytes) {
  return crypto.createHash('sha256').update(bytes).digest();  // @digest
}

function hashing() {
  const bytes = Buffer.alloc(1 << 20);
  const end = cpuUs() + TURN_US;
  while (cpuUs() < end) digest(bytes);
}

function calledBack() {
  spin();  // @called_back
}

function addon() {
  require(process.env.ADDON)(calledBack);  // @addon
}

function inWorker() {
  spin();  // @worker
}

function worker() {
  new threads.Worker(__filename);
}

function garbage() {
  const live = new Array(1 << 21).fill(null);
  for (const end = Date.now() + 1500; Date.now() < end;) {
    for (let i = 0; i < live.length; i += 3) live[i] = {i};
  }
}

function even(made) {
  made();
}

function odd(made) {
  made();
}

// Each is optimised, thrown out of its optimised code, and collected before long.
function churn() {
  for (let number = 100; number < 200; number++) {
    const made = new Function(`return function made_${number}() {
      const step = (total, by) => total + by;
      let total = 0;
      for (const end = Date.now() + 8; Date.now() < end; ) {
        for (let i = 0; i < 1000; i++) total = step(total, i) % 1000;
      }
      return step(total, 'text');
    }`)();
    (number % 2 ? odd : even)(made);
    if (number % 3 === 0) global.gc();
  }
}

// Its one function counts down from its argument.
function wasm() {
  const sections = '0061736d01000000' +
      '01050160017f00' +
      '03020100' +
      '070901' +
      '05636f756e740000';
  const code = '0a10010e00' +
      '0340' +
      '2000' +
      '41016b' +
      '2200' +
      '0d00' +
      '0b0b';
  const bytes = Buffer.from(sections + code, 'hex');
  const {count} = new WebAssembly.Instance(new WebAssembly.Module(bytes)).exports;
  const end = cpuUs() + 5 * TURN_US;
  while (cpuUs() < end) {
    count(1e6);
    // V8 holds back the end of its jitdump until more code is compiled.
    new Function(`return ${Math.random()}`)();
  }
}

const scenes = {
  halves,
  warm_up,
  hung,
  brief,
  größe_λ,
  deep,
  inlining,
  hashing,
  addon
};
Object.assign(scenes, {ranking, worker, garbage, churn, wasm, linger});
if (!threads.isMainThread) {
  inWorker();
  sleep(500);  // its code is freed as it ends
} else {
  for (const scene of process.argv.slice(2)) scenes[scene]();  // @scene
}

// A service whose timer callback now and then runs a child to its end.
const {execFileSync} = require('child_process');

function resizeImage() {
  execFileSync('sleep', ['0.15']);
}

function tick() {
  if (++tick.count % 10 === 0) resizeImage();
}

tick.count = 0;
setInterval(tick, 10);
console.log('ready');

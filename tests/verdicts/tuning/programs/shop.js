// An HTTP server whose handler is bound by the CPU. It writes its port to the file `port`.
'use strict';

const fs = require('fs');
const http = require('http');

function scoreProducts(seed) {
  let score = seed;
  for (let i = 0; i < 2000000; i++) score = (Math.imul(score, 31) + i) | 0;
  return score;
}

const server = http.createServer((request, response) => {
  response.end(String(scoreProducts(request.url.length)));
});
server.listen(0, '127.0.0.1', () => fs.writeFileSync('port', String(server.address().port)));

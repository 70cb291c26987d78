// An HTTP service whose requests are quick, but whose timer derives a key synchronously.
// usage: PORT_FILE
const crypto = require('crypto');
const fs = require('fs');
const http = require('http');

let key = crypto.randomBytes(32);
let served = 0;

function rotateSigningKey() {
  key = crypto.pbkdf2Sync(key, 'cookies', 400000, 32, 'sha512');
  setTimeout(rotateSigningKey, 200);
}

function signCookie(user) {
  return crypto.createHmac('sha256', key).update(user).digest('hex');
}

function handleRequest(request, response) {
  setTimeout(() => response.end(signCookie(`user${served++}`)), 10);
}

const server = http.createServer(handleRequest).listen(0, '127.0.0.1', () => {
  fs.writeFileSync(process.argv[2], String(server.address().port));
  setInterval(() => console.log(served, 'served'), 500);
  setTimeout(rotateSigningKey, 200);
});

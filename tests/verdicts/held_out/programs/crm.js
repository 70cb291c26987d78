// A timer ticks and a file is read, and then a quadratic search holds the event loop.
const fs = require('fs');

function findDuplicates(names) {
  let duplicates = 0;
  for (let i = 0; i < names.length; i++) {
    for (let j = 0; j < i; j++) {
      if (names[i] === names[j]) duplicates++;
    }
  }
  return duplicates;
}

const ticker = setInterval(() => {}, 20);
fs.promises.readFile('customers.txt', 'utf8').then((text) => {
  console.log(findDuplicates(text.split('\n')));
  clearInterval(ticker);
});

// usage: node chdb_server.js DIRECTORY
// Puts chdb, a current ClickHouse in a library, behind as much of its HTTP interface as perfd uses.
// Prints the URL. Rows pass through files, since the library's calls take and give text.

const fs = require('node:fs');
const http = require('node:http');
const {buffer} = require('node:stream/consumers');
const {Session} = require('chdb');

const directory = process.argv[2];
const session = new Session(`${directory}/data`);

function answer(url, body) {
  const parameters = new URL(url, 'http://localhost').searchParams;
  const insert = parameters.get('query');
  if (insert) {
    const settings =
        [...parameters].filter(([name]) => name !== 'query').map((pair) => pair.join('='));
    fs.writeFileSync(`${directory}/in.gz`, body);
    const source = `FROM INFILE '${directory}/in.gz' SETTINGS ${settings}`;
    return session.query(insert.replace('FORMAT', `${source} FORMAT`));
  }
  const sql = body.toString();
  if (!sql.endsWith('FORMAT RowBinary')) return session.query(sql, 'TSV');
  const target = `INTO OUTFILE '${directory}/out' TRUNCATE`;
  session.query(sql.replace(/FORMAT RowBinary$/, `${target} $&`));
  return fs.readFileSync(`${directory}/out`);
}

const server = http.createServer(async (request, response) => {
  const body = await buffer(request);
  try {
    response.end(answer(request.url, body));
  } catch (error) {
    response.writeHead(500).end(error.message.slice(Math.max(0, error.message.indexOf('Code: '))));
  }
});
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));

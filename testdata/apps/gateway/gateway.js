// A gateway to origin.js in Node, with fetch and with its own HTTP/2 client.
const { randomUUID } = require('crypto');
const zlib = require('zlib');

const origin = `http://127.0.0.1:${process.env.ORIGIN_PORT}`;
const text = async (path, options) => (await fetch(origin + path, options)).text();
let session;

const routes = {
  async '/coded'(response) {
    const prices = await Promise.all(['gzip', 'br', 'deflate'].map((coding) => text(`/price?coding=${coding}`)));
    response.writeHead(200, { 'Content-Type': 'application/json', 'Content-Encoding': 'br' }).end(zlib.brotliCompressSync(`[${prices}]`));
  },
  async '/upload'(response) {
    const body = new FormData();
    body.append('report', new Blob(['quarterly figures']), 'report.txt');
    response.end(await text('/files', { method: 'POST', body }));
  },
  async '/form'(response) {
    response.end(await text('/echo', { method: 'POST', body: new URLSearchParams({ id: randomUUID(), note: 'a b' }) }));
  },
  async '/login'(response) {
    const cookies = (await fetch(origin + '/login')).headers.get('set-cookie'); // Debian 12's Node has no getSetCookie
    response.writeHead(204, { 'Set-Cookie': cookies.split(/, (?=\w+=)/) }).end();
  },
  async '/impatient'(response) {
    response.end(await text('/never', { signal: AbortSignal.timeout(200) }).catch((error) => error.name));
  },
  async '/cut'(response) {
    response.end(await text('/cut').catch((error) => error.message));
  },
  async '/http2'(response) {
    session ??= require('http2').connect(`http://127.0.0.1:${process.env.ORIGIN2_PORT}`);
    session.request({ ':method': 'PUT', ':path': '/echo', cookie: ['a=1', 'b=2'] }).end('over two').pipe(response);
  },
};

require('http').createServer((request, response) => routes[request.url](response).catch((error) => response.writeHead(500).end(error.message)))
  .listen(process.env.PORT);

// The service that the gateways call, in HTTP/1 on $ORIGIN_PORT and HTTP/2 on $ORIGIN2_PORT.
const zlib = require('zlib');

const price = '{"id":9007199254740993,"cents":250}';
const coded = { gzip: zlib.gzipSync, br: zlib.brotliCompressSync, deflate: zlib.deflateSync };

async function serve(request, response) {
  const url = new URL(request.url, 'http://origin');
  const chunks = [];
  for await (const chunk of request) chunks.push(chunk);
  const body = Buffer.concat(chunks);
  response.setHeader('Content-Type', 'text/plain'); // without one, Go's proxy guesses or not by the timing of the first bytes
  switch (url.pathname) {
    case '/price': {
      const coding = url.searchParams.get('coding');
      response.setHeader('Content-Type', 'application/json');
      if (coding) response.setHeader('Content-Encoding', coding);
      return response.end(coding ? coded[coding](price) : price);
    }
    case '/chunks':
      response.write('first ');
      return setTimeout(() => response.end('second'), 6000);
    case '/events':
      response.setHeader('Content-Type', 'text/event-stream');
      response.write('data: {"n":1}\n\n');
      return setTimeout(() => response.write('data: {"n":2}\n\n'), 20);
    case '/object':
      response.setHeader('Content-Length', 1024);
      return response.end('x'.repeat(1024));
    case '/moved':
      return response.writeHead(302, { Location: '/price' }).end();
    case '/login':
      response.setHeader('Set-Cookie', ['b=1; Expires=Wed, 21 Oct 2099 07:28:00 GMT', 'a=2; Expires=Thu, 22 Oct 2099 07:28:00 GMT']);
      return response.end();
    case '/echo':
      return response.end(body);
    case '/never':
      return;
    case '/cut':
      return request.socket.destroy();
    default:
      return response.end(`got ${request.method}`);
  }
}

require('http2').createServer(serve).listen(process.env.ORIGIN2_PORT, '127.0.0.1', () =>
  require('http').createServer(serve).listen(process.env.ORIGIN_PORT, '127.0.0.1'));

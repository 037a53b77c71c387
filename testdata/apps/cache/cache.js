// The Redis half of main.go, with ioredis and RESP2.
const { randomUUID } = require('node:crypto')
const { once } = require('node:events')
const http = require('node:http')
const Redis = require('ioredis')

const [db, news, worker] = [0, 1, 2].map(() => new Redis(process.env.REDIS_URL, { protocol: 2 }))
db.defineCommand('visit', { numberOfKeys: 1, lua: 'return redis.call("INCR", KEYS[1])' })

const routes = {
  async 'POST notes' () {
    const id = randomUUID()
    await db.multi().hset('note:' + id, { id, at: new Date().toISOString() }).incr('notes').exec()
    return { id }
  },
  'GET notes': id => db.hgetall('note:' + id),
  'POST visits': () => db.visit('visits'),
  'GET many': () => Promise.all([...'abcdefgh'].map(key => db.incrby(key, key.charCodeAt(0)))),
  async 'POST jobs' () {
    const [[, message]] = await Promise.all([once(news, 'message'), db.lpush('jobs', randomUUID())])
    return { news: message }
  }
}

async function work () {
  for (;;) {
    const [, job] = await worker.brpop('jobs', 0)
    await worker.publish('news', 'done ' + job)
  }
}

news.subscribe('news').then(() => {
  work()
  http.createServer((request, response) => {
    const [, name, id] = request.url.split('/')
    response.setHeader('Content-Type', 'application/json')
    routes[`${request.method} ${name}`](id).then(
      result => response.end(JSON.stringify(result)),
      error => response.writeHead(502).end(JSON.stringify(error.message)))
  }).listen(process.env.PORT)
})

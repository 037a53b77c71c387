// Notes on node-pg. It reads PORT, DATABASE_URL and PAYMENTS_URL.
const crypto = require('node:crypto')
const http = require('node:http')
const { json } = require('node:stream/consumers')
const { Pool } = require('pg')

const pool = new Pool({ connectionString: process.env.DATABASE_URL, max: 3, idleTimeoutMillis: 50 })

async function create(text) {
  const note = { id: crypto.randomUUID(), text, created: new Date() }
  const client = await pool.connect()
  try {
    await client.query('BEGIN')
    await client.query('INSERT INTO notes VALUES ($1, $2, $3)', [note.id, note.text, note.created])
    await client.query('COMMIT')
  } catch (error) {
    await client.query('ROLLBACK')
    if (error.code === '23505') return [409, { error: 'duplicate' }]
    throw error
  } finally {
    client.release()
  }
  const body = JSON.stringify({ event: 'noted', subject: note.id })
  await fetch(`${process.env.PAYMENTS_URL}/audit`, { method: 'POST', body }).catch(console.error)
  return [201, note]
}

async function find(id) {
  const { rows } = await pool.query({ name: 'find', text: 'SELECT * FROM notes WHERE id = $1', values: [id] })
  return rows.length ? [200, rows[0]] : [404, { error: 'not found' }]
}

async function stats() {
  const count = async (pattern) => (await pool.query('SELECT count(*)::int FROM notes WHERE text LIKE $1', [pattern])).rows[0].count
  const counts = await Promise.all(['%', 'a%', 'z%'].map(count))
  return [200, { counts, today: new Date().toDateString() }]
}

const sign = (expires) => `${expires}.${crypto.createHmac('sha256', 'signing key').update(`${expires}`).digest('hex')}`

function check(token = '') {
  const expires = Number(token.split('.')[0])
  return token === sign(expires) && Date.now() < expires ? [200, { ok: true }] : [401, { error: 'expired' }]
}

async function route(request) {
  const [, first, id] = request.url.split('/')
  switch (`${request.method} ${first}`) {
    case 'POST notes': return create((await json(request)).text)
    case 'GET notes': return find(id)
    case 'GET stats': return stats()
    case 'POST token': return [200, { token: sign(Date.now() + 2000) }]
    case 'GET private': return check(request.headers.authorization?.replace('Bearer ', ''))
    default: return [404, { error: 'not found' }]
  }
}

async function handle(request, response) {
  const [status, body] = await route(request).catch((error) => [500, { error: error.message }])
  response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(body))
}

pool.query('CREATE TABLE IF NOT EXISTS notes (id uuid PRIMARY KEY, text text UNIQUE, created timestamptz)')
  .then(() => http.createServer(handle).listen(process.env.PORT))

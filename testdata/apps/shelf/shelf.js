// A smaller shelf on mysql2, at $DATABASE_URL.
const crypto = require('crypto')
const http = require('http')
const mysql = require('mysql2/promise')

const pool = mysql.createPool({ uri: process.env.DATABASE_URL, multipleStatements: true, timezone: 'Z' })
pool.on('connection', connection => connection.query("SET time_zone = '+00:00'"))

const routes = {
  async add() {
    const book = { id: crypto.randomUUID(), tag: crypto.randomBytes(16), added: new Date() }
    await pool.query('INSERT INTO books SET ?', book)
    return { id: book.id }
  },
  get: async id => (await pool.execute('SELECT id, added, copies FROM books WHERE id = ?', [id]))[0],
  several: async () => (await pool.query("UPDATE books SET copies = 2; SELECT copies, JSON_OBJECT('a', 1) AS j FROM books"))[0],
  many: () => Promise.all([1, 2, 3, 4, 5, 6].map(async n => (await pool.execute('SELECT ? * 1.5 AS n', [n]))[0])),
  async lend() {
    const connection = await pool.getConnection()
    await connection.changeUser({})
    await connection.beginTransaction()
    const [result] = await connection.execute('UPDATE books SET copies = copies - 1, added = ?', [new Date()])
    await connection.commit()
    connection.destroy()
    return result
  },
}

async function serve(request, response) {
  const [, route, id] = request.url.split('/')
  response.setHeader('Content-Type', 'application/json')
  response.end(JSON.stringify(await routes[route](id).catch(error => (response.statusCode = 409, error.message))))
}

pool.query('DROP TABLE IF EXISTS books; CREATE TABLE books (id CHAR(36), tag BINARY(16), added DATETIME(3), copies INT DEFAULT 3)')
  .then(() => http.createServer(serve).listen(process.env.PORT, '127.0.0.1'))

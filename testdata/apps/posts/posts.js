// A small API on mongoose.
const http = require('http')
const mongoose = require('mongoose')

const Post = mongoose.model('Post', new mongoose.Schema(
  { title: { type: String, unique: true }, likes: { type: Number, default: 0 }, comments: [{ text: String }] },
  { timestamps: true }))

const routes = {
  'POST /posts': title => Post.create({ title, comments: [{ text: 'first' }, { text: 'second' }] }),
  'GET /posts': id => Post.findById(id),
  'GET /all': () => Post.find().sort({ likes: -1, title: 1 }).batchSize(1),
  'GET /many': () => Promise.all(['a', 'b', 'c', 'd'].map(title => Post.countDocuments({ title }))),
  'POST /likes': id => mongoose.connection.transaction(async session => {
    await Post.updateMany({}, { $inc: { likes: 1 } }, { session }).catch(() => {})
    return Post.findById(id).session(session)
  }),
}

mongoose.connect(process.env.MONGO_URL).then(() => Post.init()).then(() => http.createServer(async (req, res) => {
  const [, name, argument] = req.url.split('/')
  res.setHeader('Content-Type', 'application/json')
  try {
    res.end(JSON.stringify(await routes[`${req.method} /${name}`](argument)))
  } catch (err) {
    res.statusCode = err.code === 11000 ? 409 : 500
    res.end(JSON.stringify({ error: err.message }))
  }
}).listen(process.env.PORT))

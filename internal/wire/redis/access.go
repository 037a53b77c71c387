package redis

import (
	"slices"
	"strings"

	"provenflow/internal/model/call"
	"provenflow/internal/model/tree"
)

// usage says what a command does, and which of its arguments are keys.
type usage struct {
	reads, writes bool // one that does neither, such as PUBLISH, is still an effect
	keys          int  // how many, from the first: a count, none if they are not known, or one of these
}

const (
	allArgs    = -1
	allButLast = -2 // which is a timeout
)

var usages = func() map[string]usage {
	all := map[string]usage{}
	for u, names := range map[usage]string{
		{reads: true, keys: 1}: `GET, GETRANGE, SUBSTR, STRLEN, GETBIT, BITCOUNT, BITPOS, BITFIELD_RO, TYPE, DUMP, TTL, PTTL, EXPIRETIME, PEXPIRETIME,
			HGET, HMGET, HGETALL, HKEYS, HVALS, HLEN, HEXISTS, HSTRLEN, HSCAN, HRANDFIELD, LINDEX, LLEN, LPOS, LRANGE,
			SCARD, SISMEMBER, SMISMEMBER, SMEMBERS, SRANDMEMBER, SSCAN, ZCARD, ZCOUNT, ZLEXCOUNT, ZSCORE, ZMSCORE, ZRANK, ZREVRANK, ZSCAN,
			ZRANDMEMBER, ZRANGE, ZREVRANGE, ZRANGEBYSCORE, ZREVRANGEBYSCORE, ZRANGEBYLEX, ZREVRANGEBYLEX,
			GEODIST, GEOHASH, GEOPOS, GEOSEARCH, GEORADIUS_RO, GEORADIUSBYMEMBER_RO,
			XLEN, XRANGE, XREVRANGE, XPENDING, XINFO STREAM, XINFO GROUPS, XINFO CONSUMERS, MEMORY USAGE, OBJECT ENCODING`,
		{reads: true, keys: 2}:       "LCS",
		{reads: true, keys: allArgs}: "MGET, EXISTS, SINTER, SUNION, SDIFF, PFCOUNT",
		{reads: true}:                "KEYS, SCAN, DBSIZE, RANDOMKEY, SINTERCARD, ZINTER, ZINTERCARD, ZUNION, ZDIFF, SORT_RO, EVAL_RO, FCALL_RO, XREAD",

		{writes: true, keys: 1}: `SET, SETNX, SETEX, PSETEX, SETRANGE, SETBIT, BITFIELD, APPEND, GETSET, GETDEL, GETEX, INCR, INCRBY, INCRBYFLOAT, DECR, DECRBY,
			EXPIRE, PEXPIRE, EXPIREAT, PEXPIREAT, PERSIST, RESTORE, HSET, HMSET, HSETNX, HDEL, HINCRBY, HINCRBYFLOAT,
			HEXPIRE, HPEXPIRE, HEXPIREAT, HPEXPIREAT, HPERSIST, HSETEX, HGETEX, HGETDEL,
			LPUSH, RPUSH, LPUSHX, RPUSHX, LPOP, RPOP, LSET, LREM, LTRIM, LINSERT, SADD, SREM, SPOP, SINTERSTORE, SUNIONSTORE, SDIFFSTORE,
			ZADD, ZINCRBY, ZREM, ZREMRANGEBYSCORE, ZREMRANGEBYRANK, ZREMRANGEBYLEX, ZPOPMIN, ZPOPMAX, ZINTERSTORE, ZUNIONSTORE, ZDIFFSTORE,
			ZRANGESTORE, PFADD, PFMERGE, GEOADD, XADD, XDEL, XTRIM, XACK, XCLAIM, XAUTOCLAIM, XSETID, XGROUP CREATE, XGROUP DESTROY`,
		{writes: true, keys: 2}:          "RENAME, RENAMENX, SMOVE, LMOVE, BLMOVE, RPOPLPUSH, BRPOPLPUSH",
		{writes: true, keys: allArgs}:    "DEL, UNLINK",
		{writes: true, keys: allButLast}: "BLPOP, BRPOP, BZPOPMIN, BZPOPMAX, MSET, MSETNX", // the last two come with one pair, or with fields

		{keys: 1}:       "PUBLISH, SPUBLISH",
		{keys: allArgs}: "WATCH, UNWATCH, DISCARD, SUBSCRIBE, PSUBSCRIBE, SSUBSCRIBE",
	} {
		for name := range set(names) {
			all[name] = u
		}
	}
	return all
}()

// kind takes a transaction for a read if all of its commands are. A command that waits for data is none.
func kind(request, _ tree.Node) call.Kind {
	command := request.Get("command").Text
	reads := usages[command].reads
	switch queued := request.Get("queued").Kids; command {
	case "EXEC":
		reads = len(queued) > 0 && !slices.ContainsFunc(queued, func(q tree.Node) bool { return kind(q, tree.Node{}) != call.Read })
	case "XREAD":
		reads = !slices.ContainsFunc(request.Get("args").Kids, func(arg tree.Node) bool { return strings.EqualFold(arg.Text, "BLOCK") })
	}
	if reads {
		return call.Read
	}
	return call.Effect
}

func accesses(request tree.Node) (list []call.Access) {
	command, keys := request.Get("command").Text, request.Get("args").Kids
	if command == "EXEC" {
		for _, queued := range request.Get("queued").Kids {
			more := accesses(queued)
			if more == nil {
				return nil
			}
			list = append(list, more...)
		}
		return list
	}
	u := usages[command]
	switch {
	case u.keys == 0:
		return nil
	case len(keys) == 0: // the keys of an MSET or a DEL of several are its fields
		for _, field := range request.Get("fields").Kids {
			keys = append(keys, tree.Str(field.Key))
		}
	case u.keys == allButLast:
		keys = keys[:len(keys)-1]
	case u.keys != allArgs:
		keys = keys[:min(u.keys, len(keys))]
	}
	for _, key := range keys {
		list = append(list, call.Access{Subject: key.Text, Verb: command, Writes: u.writes})
	}
	if list == nil && !u.reads && !u.writes {
		return []call.Access{{Verb: command}}
	}
	return list
}

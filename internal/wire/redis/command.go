package redis

import (
	"crypto/sha1"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"provenflow/internal/model/sensitive"
	"provenflow/internal/model/tree"
)

type command struct {
	name    string // in capitals, with its subcommand
	args    []string
	secrets []string // taken out of args
	at      time.Time
}

func set(names string) map[string]bool {
	s := map[string]bool{}
	for name := range strings.SplitSeq(names, ",") {
		s[strings.TrimSpace(name)] = true
	}
	return s
}

var (
	hasSubcommands = set("ACL, CLIENT, CLUSTER, COMMAND, CONFIG, FUNCTION, MEMORY, OBJECT, PUBSUB, SCRIPT, SENTINEL, XGROUP, XINFO")

	// settings are plumbing that says OK, whatever its arguments.
	settings = set(`AUTH, SELECT, QUIT, READONLY, READWRITE, ASKING, CLIENT SETINFO, CLIENT SETNAME, CLIENT TRACKING,
		CLIENT CACHING, CLIENT NO-EVICT, CLIENT NO-TOUCH, CLIENT CAPA, CLIENT MAINT_NOTIFICATIONS`)
	// inquiries are plumbing that needs its recorded reply.
	inquiries = set(`HELLO, INFO, ROLE, COMMAND, COMMAND INFO, COMMAND DOCS, CLIENT ID, CLIENT INFO, CLIENT GETNAME, CLUSTER INFO,
		CLUSTER SLOTS, CLUSTER SHARDS, CLUSTER NODES, SENTINEL GET-MASTER-ADDR-BY-NAME, SENTINEL MASTERS, SENTINEL SENTINELS, SENTINEL REPLICAS`)
	// computed is plumbing whose reply follows from the command.
	computed = set("PING, RESET, MULTI, SCRIPT LOAD, SCRIPT EXISTS")

	// unpaired commands break the rule of one reply for each command.
	unpaired = set("MONITOR, SYNC, PSYNC, CLIENT REPLY")
	// unqueued commands run at once inside MULTI.
	unqueued = set("EXEC, DISCARD, MULTI, WATCH, QUIT, RESET")
)

func newCommand(words []string) command {
	c := command{name: strings.ToUpper(words[0]), args: words[1:]}
	if hasSubcommands[c.name] && len(c.args) > 0 {
		c.name, c.args = c.name+" "+strings.ToUpper(c.args[0]), c.args[1:]
	}
	for i, arg := range slices.Backward(c.args) {
		if c.isSecret(i) && arg != "" {
			c.secrets, c.args[i] = append(c.secrets, arg), sensitive.Masked
		}
	}
	return c
}

func (c command) isSecret(i int) bool {
	args := c.args
	follows := func(distance int, word string) bool {
		return i >= distance && strings.EqualFold(args[i-distance], word)
	}
	switch c.name {
	case "AUTH":
		return i == len(args)-1
	case "HELLO":
		return follows(2, "AUTH")
	case "MIGRATE":
		return follows(1, "AUTH") || follows(2, "AUTH2")
	case "CONFIG SET":
		return follows(1, "requirepass") || follows(1, "masterauth")
	case "ACL SETUSER":
		return i > 0 && strings.IndexAny(args[i], "><#!") == 0
	}
	return false
}

// scrub removes the command's secrets from an error, which may quote them, and cut short.
func (c command) scrub(reply tree.Node) tree.Node {
	if len(c.secrets) == 0 || !isError(reply) {
		return reply
	}
	text, _, _ := strings.Cut(reply.Kids[0].Text, ", with args beginning with")
	for _, secret := range c.secrets {
		text = strings.ReplaceAll(text, secret, sensitive.Masked)
	}
	return typed("error", tree.Str(text))
}

func (c command) arg(i int) string {
	if i >= 0 && i < len(c.args) {
		return c.args[i]
	}
	return ""
}

func (c command) isPlumbing() bool { return settings[c.name] || inquiries[c.name] || computed[c.name] }

func scriptHash(source string) string {
	sum := sha1.Sum([]byte(source))
	return hex.EncodeToString(sum[:])
}

// request writes the command so that equal meanings give equal trees.
func (c command) request() tree.Node {
	name, args := c.name, c.args
	var script, unordered tree.Node
	switch name {
	case "EVAL", "EVAL_RO":
		script, args = tree.Str(scriptHash(c.arg(0))), args[min(1, len(args)):]
	case "EVALSHA", "EVALSHA_RO":
		name, script, args = strings.Replace(name, "SHA", "", 1), tree.Str(strings.ToLower(c.arg(0))), args[min(1, len(args)):]
	case "MSET", "MSETNX":
		args, unordered = splitFields(args, 0, 2)
	case "HSET", "HMSET":
		args, unordered = splitFields(args, 1, 2)
	case "XADD":
		args, unordered = splitFields(args, slices.Index(args, "*")+1, 2)
	case "DEL", "UNLINK":
		args, unordered = splitFields(args, 0, 1)
	case "SADD", "SREM", "HDEL", "ZREM":
		args, unordered = splitFields(args, 1, 1)
	}
	return tree.Obj(tree.Str(name).As("command"), script.As("script"), tree.Strings(args).OmitEmpty().As("args"), unordered.As("fields"))
}

// splitFields makes an object of the arguments from start on, as clients send
// them in the order of a map or a set. width is 2 for pairs and 1 for names.
func splitFields(args []string, start, width int) (rest []string, fields tree.Node) {
	if count := len(args) - start; count <= width || count%width != 0 {
		return args, fields
	}
	fields = tree.Obj()
	for field := range slices.Chunk(args[start:], width) {
		value := tree.Nil()
		if width == 2 {
			value = tree.Str(field[1])
		}
		fields.Kids = append(fields.Kids, value.As(field[0]))
	}
	return args[:start], fields
}

// plumbing leaves out the names, versions and logins that differ between connections.
func (c command) plumbing(failed bool) tree.Node {
	switch {
	case c.name == "HELLO" || c.name == "SELECT":
		c.args = c.args[:min(1, len(c.args))]
	case !inquiries[c.name]:
		c.args = nil
	}
	return c.request().With(tree.Boolean(failed).OmitEmpty().As("failed"))
}

// blocks reports whether the server may hold the command until data comes, and for how long.
func (c command) blocks() (timeout time.Duration, ok bool) {
	text, unit := "", time.Second
	switch c.name {
	case "BLPOP", "BRPOP", "BRPOPLPUSH", "BLMOVE", "BZPOPMIN", "BZPOPMAX":
		text = c.arg(len(c.args) - 1)
	case "BLMPOP", "BZMPOP":
		text = c.arg(0)
	case "XREAD", "XREADGROUP":
		if i := slices.IndexFunc(c.args, func(arg string) bool { return strings.EqualFold(arg, "BLOCK") }); i >= 0 {
			text, unit = c.arg(i+1), time.Millisecond
		}
	}
	amount, err := strconv.ParseFloat(text, 64)
	if !(amount > 0 && amount < math.MaxInt32) {
		return math.MaxInt64, err == nil
	}
	return time.Duration(amount * float64(unit)), true
}

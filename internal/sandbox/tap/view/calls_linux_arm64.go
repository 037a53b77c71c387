package view

// arm64 has only the calls that count from a folder.
var olderCalls map[int]signature

const (
	sysMkdir    = -1
	sysReadlink = -3
	sysRmdir    = -2
)

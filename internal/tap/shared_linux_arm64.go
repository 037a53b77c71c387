package tap

// arm64 has only the calls that count from a folder.
var olderChanges []change

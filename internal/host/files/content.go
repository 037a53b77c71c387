package files

import (
	"bufio"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"strings"

	"provenflow/internal/host/files/sqlite"
	"provenflow/internal/model/tree"
)

// maxText is the most of a file or a value that an effect holds. Of more it holds digests.
const maxText = 1 << 20

// isText allows for any encoding of which ASCII is a part.
func isText(content string) bool {
	return len(content) <= maxText && !strings.ContainsFunc(content, func(r rune) bool { return r < ' ' && (r < '\t' || r > '\r') && r != '\x1b' })
}

// contentFields shows what is in a file, or in a part of it. The text is called value, so that the file's name can show it to be a secret.
func contentFields(name string, content *io.SectionReader) []tree.Node {
	var in io.Reader = content
	if unzipped, err := gzip.NewReader(io.NewSectionReader(content, 0, content.Size())); err == nil { // a gzip header holds the time, which would differ
		in = io.LimitReader(unzipped, MaxFile)
	}
	start, _ := io.ReadAll(io.LimitReader(in, maxText+1))
	if text := string(start); isText(text) && !IsPrivate(name) {
		return []tree.Node{tree.Str(text).As("value")}
	}
	return digestOf(io.MultiReader(strings.NewReader(string(start)), in))
}

// digestOf stands for content that is too long or too private to show, or is not text.
func digestOf(content io.Reader) []tree.Node {
	whole, steady := sha256.New(), sha256.New()
	writeSteady(steady, io.TeeReader(content, whole))
	return digestFields(whole.Sum(nil), steady.Sum(nil))
}

func digestFields(whole, steady []byte) []tree.Node {
	return []tree.Node{tree.Str(hex.EncodeToString(whole)).As("sha256"), tree.Str(hex.EncodeToString(steady)).As(SteadyDigestField)}
}

// SteadyDigestField holds the digest of the content without what looks like an id or a time.
// Where those make the whole digest vary, so that it is learned as generated, this one still checks the rest.
const SteadyDigestField = "sha256WithoutIds"

// writeSteady copies content without the words that may be ids or times: those that have a digit,
// and also 10 digits, 16 characters or two colons. Stored digests depend on this rule.
func writeSteady(to io.Writer, content io.Reader) {
	const longID, longNumber, longest = 16, 10, 256
	in, out := bufio.NewReader(content), bufio.NewWriter(to)
	defer out.Flush()
	var word []byte
	for digits, colons := 0, 0; ; {
		c, err := in.ReadByte()
		isDigit := c >= '0' && c <= '9'
		if err == nil && len(word) < longest && (isDigit || c|0x20 >= 'a' && c|0x20 <= 'z' || c == '-' || c == ':' || c == '.') {
			if word = append(word, c); isDigit {
				digits++
			} else if c == ':' {
				colons++
			}
			continue
		}
		if digits == 0 || digits < longNumber && len(word) < longID && colons < 2 {
			out.Write(word)
		}
		if word, digits, colons = word[:0], 0, 0; err != nil {
			return
		}
		out.WriteByte(c)
	}
}

func isDatabase(real string) bool { return startsWith(real, sqlite.Magic) }

func startsWith(real, magic string) bool {
	if stampOf(real).kind() != File {
		return false
	}
	in, err := os.Open(real)
	if err != nil {
		return false
	}
	defer in.Close()
	start := make([]byte, len(magic))
	_, _ = io.ReadFull(in, start) // a shorter file does not match
	return string(start) == magic
}

func isProgram(real string) bool {
	return stampOf(real).mode&0o111 != 0 && (startsWith(real, "\x7fELF") || startsWith(real, "#!"))
}

package gate

import "fmt"

// Ignored is the files, at or below the paths of a commit line, that git would leave out.
type Ignored struct {
	Files []string
	Rules []string // as in .gitignore:3:*secret*
	Paths []string // those of the commit line that hold the files
}

// AddIgnored warns of the files in a green block, since a clone would lack them.
func (b *Block) AddIgnored(ignored Ignored) {
	if len(ignored.Files) == 0 {
		return
	}
	named := ignored.Files
	if len(named) > mostNamed {
		named = ignored.Paths
	}
	b.Caveats = append(b.Caveats, fmt.Sprintf("git ignores %s that CI needs, by the rule %s: %s", Count(len(ignored.Files), "file"), few(ignored.Rules), few(ignored.Files)))
	b.Do = "first mend the rule by which git ignores files of the suite, or add them by force; then " + b.Do
	b.Options = append([]Option{{"add the ignored files by force", "git add -f -- " + Words(named...)}}, b.Options...)
}

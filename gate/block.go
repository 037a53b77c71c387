package gate

// Block is the NEXT block.
type Block struct {
	Phase    Phase    `json:"phase"`
	Causes   []Cause  `json:"causes"`
	Summary  string   `json:"summary"`
	Caveats  []string `json:"caveats"`
	Failures []string `json:"failures"`
	Ask      string   `json:"ask,omitempty"`
	Do       string   `json:"do"`
	Run      string   `json:"run,omitempty"`
	Commit   []string `json:"commit"`
	Options  []Option `json:"options"`
	Recipe   string   `json:"recipe,omitempty"`
}

// Option is something else to do than Run.
type Option struct{ What, Command string }

func (o Option) String() string { return o.What + " → " + o.Command }

// MarshalText makes an option read in JSON as it does in the block.
func (o Option) MarshalText() ([]byte, error) { return []byte(o.String()), nil }

// Green reports whether the suite is ready to commit.
func (b Block) Green() bool { return b.Phase == VerifiedGreen || b.Phase == CIWired }

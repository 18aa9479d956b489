package plaintext

import "slices"

// Tail keeps the end of what is written to it.
type Tail struct{ kept []byte }

func (t *Tail) Write(text []byte) (int, error) {
	const size = 256 << 10
	t.kept = append(t.kept, text...)
	if len(t.kept) > 2*size {
		t.kept = slices.Clone(t.kept[len(t.kept)-size:])
	}
	return len(text), nil
}

func (t *Tail) String() string { return string(t.kept) }

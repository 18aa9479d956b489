// Package digest gives texts a short name. Records and commit trailers hold such names, so the method must never change.
package digest

import (
	"crypto/sha256"
	"fmt"
)

// Of names a sequence of texts. Each is hashed with its length, so that no other sequence can be made to share the name.
func Of(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return fmt.Sprintf("%.10x", sum.Sum(nil))
}

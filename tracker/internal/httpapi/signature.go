package httpapi

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"threadsmith/tracker"
)

// CheckSignature checks a webhook's HMAC-SHA256, given in hex with or without
// the prefix "sha256=". Its error wraps tracker.ErrSignature.
func CheckSignature(signature string, body []byte, secret string) error {
	if secret == "" {
		return fmt.Errorf("no webhook secret is set: %w", tracker.ErrSignature)
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	given, err := hex.DecodeString(strings.TrimPrefix(signature, "sha256="))
	if err != nil || !hmac.Equal(given, mac.Sum(nil)) {
		return tracker.ErrSignature
	}
	return nil
}

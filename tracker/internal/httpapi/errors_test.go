package httpapi

import (
	"testing"

	"threadsmith/internal/expect"
)

func TestARefusalSaysWhatItMeans(t *testing.T) {
	for status, want := range map[int]string{
		401: "the token is wrong or has expired (GET /user: 401 no)",
		403: "the service refused the request (GET /user: 403 no)",
		404: "GET /user: 404 no",
		409: "GET /user: 409 no",
		418: "GET /user: 418 no",
		502: "the service is unavailable (GET /user: 502 no)",
	} {
		refusal := &StatusError{Status: status, Method: "GET", Path: "/user", Message: "no"}
		expect.Equal(t, refusal.Error(), want)
	}
}

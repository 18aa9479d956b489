package sandbox

import (
	"fmt"
	"testing"
)

func TestMissedPortsAreReadFromWhatClientsPrint(t *testing.T) {
	for output, want := range map[string]string{
		`curl: (7) Failed to connect to 127.0.0.1 port 81 after 0 ms: Couldn't connect to server`:          "[81]",
		`psql: error: connection to server at "localhost" (::1), port 5432 failed: Connection refused`:     "[5432]",
		`Could not connect to Redis at 127.0.0.1:6379: Connection refused`:                                 "[6379]",
		`dial tcp [::1]:80: connect: connection refused`:                                                   "[80]",
		"Error: connect ECONNREFUSED ::1:3000\nError: connect ECONNREFUSED 127.0.0.1:3000":                 "[3000]",
		`HTTPConnectionPool(host='localhost', port=9200): Max retries exceeded`:                            "[9200]",
		"listening on 127.0.0.1:8080\nconnection refused":                                                  "[]",
		`connect to db.example.com:5432 refused, and so were 127.0.0.1:99999 and 127.0.0.11 and localhost`: "[]",
	} {
		if got := fmt.Sprint(missedPorts(output)); got != want {
			t.Errorf("%s\ngives %s, want %s", output, got, want)
		}
	}
}

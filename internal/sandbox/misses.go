package sandbox

import (
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"threadsmith/internal/egress"
	"threadsmith/internal/lists"
)

// A connection that does not go by the proxy fails inside the job's network, where the bridge does not see it.
// What the command printed is then all that there is to go by, so it only leads to advice.
var (
	aboutConnecting = regexp.MustCompile(`(?i)refused|connect`)
	loopbackPort    = regexp.MustCompile(`(?:localhost|127\.0\.0\.1|::1)\W{1,4}(?:port\W)?(\d{1,5})\b`)
	noWayOut        = regexp.MustCompile(`(?i)ENETUNREACH|network is unreachable|` +
		`EAI_AGAIN|failure in name resolution|could not resolve host|UnknownHostException|lookup \S+ on `)
)

const noWayOutAdvice = "\n(A job has no DNS, and no way out but the proxy in HTTPS_PROXY. " +
	"A program that ignores the proxy needs sandbox.network: shared.)\n"

// explainMisses reads the output of a command that has failed. A port that it could not reach, and on which the machine
// has a server, counts as refused.
func (s *Session) explainMisses(output string, log io.Writer) {
	if noWayOut.MatchString(output) {
		_, _ = fmt.Fprint(log, noWayOutAdvice)
	}
	missed := missedPorts(output)
	n, err := s.network()
	if len(missed) == 0 || err != nil {
		return
	}
	listed := lists.Map(n.pass.Rules.Loopback(), func(target egress.Target) uint16 { return target.Port })
	served := machinePorts()
	for _, port := range missed {
		if slices.Contains(served, port) && !slices.Contains(listed, port) {
			n.pass.Refused(egress.Target{Host: "127.0.0.1", Port: port})
		}
	}
}

// missedPorts finds the ports on loopback in the lines that speak of connections.
func missedPorts(output string) []uint16 {
	var ports []uint16
	for line := range strings.Lines(output) {
		if !aboutConnecting.MatchString(line) {
			continue
		}
		for _, match := range loopbackPort.FindAllStringSubmatch(line, -1) {
			if port, err := strconv.ParseUint(match[1], 10, 16); err == nil && !slices.Contains(ports, uint16(port)) {
				ports = append(ports, uint16(port))
			}
		}
	}
	return ports
}

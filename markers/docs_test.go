package markers

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"threadsmith/internal/expect"
)

var update = flag.Bool("update", false, "rewrite the marker tables in the manual")

func TestTheManualHasTheMarkerTable(t *testing.T) {
	tables := map[string]string{}
	for name, reports := range map[string]bool{"decisions": false, "reports": true} {
		rows := "| Marker | Meaning | Also spelt |\n|---|---|---|\n"
		for _, spec := range Table() {
			if spec.Report != reports {
				continue
			}
			if spec.NeedsRecord && reports {
				spec.Meaning += " (record)"
			}
			rows += fmt.Sprintf("| `%s` | %s | %s |\n", spec.Example(), spec.Meaning, strings.Join(spec.Aliases, ", "))
		}
		tables[name] = rows
	}
	expect.Page(t, "../docs/protocol.md", tables, *update)
}

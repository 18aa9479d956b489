package workspace

import (
	"context"
	"strconv"
)

// Subjects returns the subjects of the newest commits below a tip, newest first. Those of merges show no one's habits, and are left out.
func (m *Mirror) Subjects(ctx context.Context, tip string, most int) ([]string, error) {
	out, err := m.output(ctx, []string{tip}, "log", "-z", "--no-merges", "--max-count="+strconv.Itoa(most), "--format=%s", tip, "--")
	return records(out), err
}

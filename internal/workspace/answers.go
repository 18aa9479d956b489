package workspace

import (
	"context"
	"strings"
)

// A commit never changes, and jobs ask about the same few again and again, so short answers are remembered.
const (
	mostAnswers   = 128
	longestAnswer = 8 << 10
)

// remembered returns the answer to a question that names objects only by their IDs, and calls ask if that is not known.
func (m *Mirror) remembered(question []string, ask func() (string, error)) (string, error) {
	key := digest(strings.Join(question, "\x00"))
	if answer, known := m.answers.Get(key); known {
		return answer, nil
	}
	answer, err := ask()
	if err == nil && len(answer) <= longestAnswer {
		m.answers.Add(key, answer)
	}
	return answer, err
}

// rememberedOutput is output for a command whose result depends on nothing but its objects.
func (m *Mirror) rememberedOutput(ctx context.Context, objects []string, args ...string) (string, error) {
	return m.remembered(args, func() (string, error) { return m.output(ctx, objects, args...) })
}

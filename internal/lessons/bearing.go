package lessons

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"threadsmith/internal/lists"
	"threadsmith/internal/scope"
)

// maxBearing bounds the decisions that are chosen for one subject.
const maxBearing = 30

// Subject is what some work is about.
type Subject struct {
	Words string
	Paths []string
	// Narrow leaves out the decisions about the whole repository that share no word with it.
	Narrow bool
}

// Bearing returns the places, in order, of the decisions that bear on a subject and fit in room bytes: those for its paths,
// those that share words with it, and those for the whole repository. The closest are chosen first, and then the newest.
func Bearing(decisions []Decision, subject Subject, room int) (chosen []int) {
	scores := wordScores(decisions, subject.Words)
	var places []int
	for i, d := range slices.Backward(decisions) {
		if len(scope.Touching(d.Paths, subject.Paths)) > 0 {
			scores[i]++
		}
		if scores[i] > 0 || len(d.Paths) == 0 && !subject.Narrow {
			places = append(places, i)
		}
	}
	slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	for _, i := range places {
		if size := len(decisions[i].Advice()) + numbering; size <= room && len(chosen) < maxBearing {
			chosen = append(chosen, i)
			room -= size
		}
	}
	slices.Sort(chosen)
	return chosen
}

// wordScores shares one point for each word of a text among the decisions that have it, so a rare word counts for most.
func wordScores(decisions []Decision, text string) []float64 {
	scores := make([]float64, len(decisions))
	if text == "" {
		return scores
	}
	holders := map[string][]int{}
	for i, d := range decisions {
		for _, stem := range stems(d.Text + " " + d.Why + " " + strings.Join(d.Paths, " ")) {
			holders[stem] = append(holders[stem], i)
		}
	}
	for _, stem := range stems(text) {
		for _, i := range holders[stem] {
			scores[i] += 1 / float64(len(holders[stem]))
		}
	}
	return scores
}

// emptyWords say nothing of a subject. The last of them are those with which learn words a decision.
var emptyWords = strings.Fields(`about add after all also and any are because been before but can could did does each for from has have
	how into its may more must need new not now one only other our out please should some than that the their them then there these they
	this too use used want was were what when where which who why will with would yes you your
	asked back dismissed failed finding given plan planner reason review ruled said sending stand ticket trial`)

// stems lists a text's words once each, cut short so that "greet" meets "greetings". Scripts without spaces go by pairs of characters.
func stems(text string) (found []string) {
	const shortest, longest = 3, 5
	isUnspaced := func(r rune) bool { return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) }
	endsWord := func(r rune) bool { return !unicode.In(r, unicode.L, unicode.M, unicode.N) }
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), endsWord) {
		letters := []rune(word)
		switch {
		case slices.ContainsFunc(letters, isUnspaced):
			for i := 1; i < len(letters); i++ {
				found = append(found, string(letters[i-1:i+1]))
			}
		case len(letters) >= shortest && !slices.Contains(emptyWords, word):
			found = append(found, strings.TrimSuffix(string(letters[:min(len(letters), longest)]), "s"))
		}
	}
	return union(found)
}

// MayAnswer reports whether the decision has a third of a question's words, and two at least.
func (d Decision) MayAnswer(question string) bool {
	asked := stems(question)
	shared := len(asked) - len(lists.Without(asked, stems(d.Text+" "+d.Why)))
	return shared >= max(2, len(asked)/3)
}

package youtracktest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"threadsmith/internal/fake/polledtest"
)

var (
	queryToken = regexp.MustCompile(`\{[^{}]*\}|(?:issue id|sort by|\w+):|[^\s(){},]+|\S`)
	// Minutes are not among the units.
	hoursAgo = regexp.MustCompile(`^minus (\d+)h$`)
)

// parse takes an attribute that is repeated within a term for alternatives.
func (s *Server) parse(text string) (match polledtest.Match, newestFirst bool, err error) {
	q := polledtest.Query{Tokens: queryToken.FindAllString(text, -1)}
	q.Term = func(q *polledtest.Query) polledtest.Match {
		options := map[string][]polledtest.Match{}
		for len(q.Tokens) > 0 && strings.HasSuffix(q.Tokens[0], ":") {
			attribute := strings.ToLower(strings.TrimSuffix(q.Next(), ":"))
			if attribute == "sort by" {
				newestFirst = q.Next()+" "+q.Next() == "updated desc"
				continue
			}
			for more := true; more; more = q.Accept(",") {
				options[attribute] = append(options[attribute], s.condition(q, attribute, strings.Trim(q.Next(), "{}")))
			}
		}
		return polledtest.All(polledtest.Each(slices.Collect(maps.Values(options)), polledtest.Any))
	}
	match = q.Or()
	if len(q.Tokens) > 0 {
		q.Fail("%q was not expected", q.Next())
	}
	return match, newestFirst, q.Err
}

func (s *Server) condition(q *polledtest.Query, attribute, value string) polledtest.Match {
	if attribute == "tag" {
		s.adoptLabels()
	}
	unknownTag := attribute == "tag" && s.findTag(value) == nil
	unknownProject := attribute == "project" && !strings.EqualFold(value, polledtest.Project) && value != "OTHER"
	if unknownTag || unknownProject {
		return q.Fail("The value %q isn't used for the %s field", value, attribute)
	}
	if attribute != "updated" {
		return q.Has(attribute, value)
	}
	ago := hoursAgo.FindStringSubmatch(value)
	if ago == nil || !q.Accept("..") || !q.Accept("*") {
		return q.Fail("The value %q isn't a period", value)
	}
	hours, _ := strconv.Atoi(ago[1])
	since := s.Now().Add(-time.Duration(hours) * time.Hour)
	return func(t *polledtest.Ticket) bool { return !t.Updated.Before(since) }
}

func (s *Server) search(c call) any {
	match, newestFirst, err := s.parse(c.query("query"))
	if err != nil {
		return invalid("Can't parse search query: %v", err)
	}
	return page(s, c, polledtest.Select(s.Tickets, match, newestFirst), func(t *polledtest.Ticket) object { return s.show(c, t) })
}

var categories = map[polledtest.Change]string{
	polledtest.Created:        "IssueCreatedCategory",
	polledtest.Updated:        "CustomFieldCategory",
	polledtest.Labelled:       "TagsCategory",
	polledtest.Commented:      "CommentsCategory",
	polledtest.CommentEdited:  "CommentTextCategory",
	polledtest.CommentDeleted: "CommentsCategory",
}

func (s *Server) activities(c call) any {
	match, _, err := s.parse(c.query("issueQuery"))
	if err != nil || c.query("categories") == "" {
		return invalid("No categories were given, or the query is wrong: %v", err)
	}
	start, _ := strconv.ParseInt(c.query("start"), 10, 64)
	var found []object
	for i, event := range s.History {
		category := categories[event.Change]
		target := issueReference(event.Ticket)
		if event.Change >= polledtest.Commented {
			target = object{"$type": "IssueComment", "issue": target}
		}
		if event.At.UnixMilli() >= start && match(event.Ticket) && slices.Contains(strings.Split(c.query("categories"), ","), category) {
			activity := object{
				"$type":     "ActivityItem",
				"id":        fmt.Sprint("0-0.", i),
				"timestamp": event.At.UnixMilli(),
				"target":    target,
			}
			found = append(found, activity)
		}
	}
	if c.query("reverse") == "true" {
		slices.Reverse(found)
	}
	return page(s, c, found, func(activity object) object { return activity })
}

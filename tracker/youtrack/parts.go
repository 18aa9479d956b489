package youtrack

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/polled"
)

// inheritedFields asks for each kind of value by what it is written with.
const inheritedFields = "id,idReadable,tags(id,name)," + visibilityFields +
	",customFields(name,value(name,login,text,minutes),projectCustomField(canBeEmpty,defaultValues(id),bundle(id)))"

// inherit gives a new issue what it needs of its parent, and returns the parent's tags.
func (y *YouTrack) inherit(ctx context.Context, part *issueChange, id string) (tags []string, _ error) {
	parent, err := y.issue(ctx, id, inheritedFields)
	if err != nil {
		return nil, err
	}
	if parent.Visibility.Type == limited {
		part.Visibility = parent.Visibility
		if len(part.Visibility.Groups)+len(part.Visibility.Users) == 0 {
			// An empty list would mean everyone.
			return nil, fmt.Errorf("%w: the token's account cannot see who may read %s, so its part would be open to all",
				tracker.ErrRefused, id)
		}
	}
	for _, f := range parent.Fields {
		isSet := slices.ContainsFunc(part.Fields, func(set fieldChange) bool { return set.Name == f.Name })
		isEmpty := slices.Contains([]string{"", "null", "[]"}, string(f.Value))
		wanted := f.Definition.needsValue() || f.holdsComponents() || polled.Mentions(y.filter, append(f.names(), f.Name)...)
		if wanted && !isSet && !isEmpty && !f.holdsStates() {
			part.Fields = append(part.Fields, fieldChange{Type: f.Type, Name: f.Name, Value: f.Value})
		}
	}
	return namesOf(parent.Tags), nil
}

// needsValue reports whether an issue cannot be created without the field.
func (d definition) needsValue() bool {
	return d.CanBeEmpty != nil && !*d.CanBeEmpty && len(d.Defaults) == 0
}

var componentField = regexp.MustCompile(`(?i)^(?:subsystem|component)s?$`)

func (f field) holdsComponents() bool {
	return componentField.MatchString(f.Name) || strings.HasSuffix(f.Type, "OwnedIssueCustomField")
}

func (f field) holdsStates() bool {
	return f.Type == stateField || f.Definition.Bundle.Type == "StateBundle"
}

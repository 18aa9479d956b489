package polled

import (
	"fmt"

	"threadsmith/tracker"
)

// Use is something that the bridge does with a permission.
type Use struct {
	// action completes "threadsmith cannot".
	action string
	// minor says that a ticket can get from its plan to its merge without it.
	minor bool
}

// The uses for which a tracker has a permission.
var (
	Posting   = Use{action: "post anything"}
	Labelling = Use{action: "set labels"}
	Editing   = Use{action: "keep its status comment up to date", minor: true}
	Splitting = Use{action: "split a ticket", minor: true}
	Linking   = Use{action: "link the parts of a split ticket", minor: true}
	Moving    = Use{action: "move a ticket to another status", minor: true}
)

// Permission is one that an account holds in a project. Key is the API's name for it, and Name the one that people see.
type Permission struct {
	Key, Name string
	For       Use
}

// MissingPermissions says what follows from each needed permission whose key is not held.
func MissingPermissions(project Key, needed []Permission, held map[string]bool) (obstacles []tracker.Obstacle) {
	for _, p := range needed {
		if !held[p.Key] {
			obstacles = append(obstacles, tracker.Obstacle{
				What:  "threadsmith cannot " + p.For.action,
				Fix:   fmt.Sprintf("give its account the permission %s in %s", p.Name, project),
				Minor: p.For.minor,
			})
		}
	}
	return obstacles
}

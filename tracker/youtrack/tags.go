package youtrack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"threadsmith/tracker"
	"threadsmith/tracker/internal/polled"
)

type tag struct {
	entity
	Owner   entity     `json:"owner,omitzero"`
	Readers visibility `json:"readSharingSettings"`
	Users   visibility `json:"tagSharingSettings"`
}

// withGroups returns sharing settings that let those groups in too.
func (v visibility) withGroups(groups []entity) visibility {
	return visibility{Groups: append(v.Groups, groups...), Users: v.Users}
}

// findTags returns the tags of that name. There may be several, since each person may own one.
func (y *YouTrack) findTags(ctx context.Context, name string) ([]tag, error) {
	const sharing = "SharingSettings(permittedGroups(id),permittedUsers(id))"
	query := url.Values{"query": {name}, "fields": {"id,name,owner(id),read" + sharing + ",tag" + sharing}}
	tags, err := polled.Collect(list[tag](ctx, y, "tags", query))
	return slices.DeleteFunc(tags, func(found tag) bool { return !strings.EqualFold(found.Name, name) }), err
}

// tag returns the tag of that name. One that the bridge makes, or made for
// another project, is shared with this project's team, or nobody would see it.
func (y *YouTrack) tag(ctx context.Context, name string) (entity, error) {
	y.tagging.Lock()
	defer y.tagging.Unlock()
	p, err := y.project(ctx)
	if err != nil {
		return entity{}, err
	}
	tags, err := y.findTags(ctx, name)
	if err != nil {
		return entity{}, err
	}
	path := "tags"
	shared := tag{entity: entity{Name: name}}
	if len(tags) > 0 {
		found := slices.MaxFunc(tags, func(a, b tag) int { return len(a.Readers.Groups) - len(b.Readers.Groups) })
		if slices.Contains(found.Readers.Groups, p.Team) {
			return entity{ID: found.ID}, nil
		}
		if self, _, err := y.whoAmI(ctx); err != nil || self.ID != found.Owner.ID {
			return entity{ID: found.ID}, err
		}
		path = "tags/" + found.ID
		shared = tag{Readers: found.Readers, Users: found.Users}
	}
	team, err := p.team()
	if err != nil {
		return entity{}, err
	}
	shared.Readers = shared.Readers.withGroups(team)
	shared.Users = shared.Users.withGroups(team)
	made, err := y.post(ctx, path, shared)
	if err != nil && len(tags) == 0 {
		// Another process may have been quicker.
		tags, _ = y.findTags(ctx, name)
		if len(tags) > 0 {
			return entity{ID: tags[0].ID}, nil
		}
	}
	if err != nil {
		return entity{}, fmt.Errorf("sharing the tag %q with the project's team: %w", name, err)
	}
	return made, nil
}

// Relabel implements tracker.Tracker.
func (y *YouTrack) Relabel(ctx context.Context, id string, add, remove []string) error {
	found, err := y.issue(ctx, id, "id,idReadable,tags(id,name)")
	if err != nil {
		return err
	}
	path := "issues/" + found.ID + "/tags"
	for _, name := range add {
		if tracker.ContainsFold(namesOf(found.Tags), name) {
			continue
		}
		wanted, err := y.tag(ctx, name)
		if err == nil {
			_, err = y.post(ctx, path, wanted)
		}
		if err != nil {
			return err
		}
	}
	for _, held := range found.Tags {
		if !tracker.ContainsFold(remove, held.Name) {
			continue
		}
		if _, err := y.call(ctx, http.MethodDelete, path+"/"+held.ID, nil, nil, nil); err != nil && !errors.Is(err, tracker.ErrNotFound) {
			return err
		}
	}
	return nil
}

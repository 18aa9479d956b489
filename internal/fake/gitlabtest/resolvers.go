package gitlabtest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// seconds is as exact as GraphQL tells time.
func seconds(at time.Time) string { return at.UTC().Format(time.RFC3339) }

func (p *Project) root(_ string, args arguments) any {
	if !strings.EqualFold(args.text("fullPath"), p.path()) {
		return nil
	}
	return resolver(func(field string, args arguments) any {
		items := p.issues
		if strings.HasPrefix(field, "mergeRequest") {
			items = p.pulls
		}
		if strings.HasSuffix(field, "s") {
			return connection(newestFirst(items, filterOf(args)), args, func(it *item) int { return -it.iid }, p.resolveItem)
		}
		if it := find(items, args.text("iid")); it != nil {
			return p.resolveItem(it)
		}
		return nil
	})
}

// filterOf heeds the case of labels, as GitLab does.
func filterOf(args arguments) func(*item) bool {
	since, _ := time.Parse(time.RFC3339, args.text("updatedAfter"))
	not, _ := args["not"].(map[string]any)
	iids := args.list("iids")
	labels := args.list("labelName")
	notLabels := arguments(not).list("labelName")
	return func(it *item) bool {
		has := func(label string) bool { return slices.Contains(it.labels, label) }
		return !it.updated.Before(since) && !slices.ContainsFunc(notLabels, has) &&
			!slices.ContainsFunc(labels, func(label string) bool { return !has(label) }) && (iids == nil || slices.Contains(iids, it.id()))
	}
}

func (p *Project) resolveItem(it *item) resolver {
	kind := "ISSUE"
	if it.fromDesk {
		kind = "TICKET"
	}
	plain := object{
		"iid":            it.id(),
		"title":          it.title,
		"description":    orNull(it.description),
		"state":          it.state,
		"type":           kind,
		"confidential":   it.confidential,
		"webUrl":         p.pageOf(it),
		"updatedAt":      seconds(it.updated),
		"userNotesCount": it.userNotes(),
		"author":         resolver(it.author.resolve),
		"diffHeadSha":    orNull(it.head()),
	}
	return func(field string, args arguments) any {
		switch field {
		case "notes":
			return connection(it.notes, args, func(n *note) int { return n.id }, p.resolveNote)
		case "labels":
			position := func(label string) int { return slices.Index(it.labels, label) }
			return connection(it.labels, args, position, func(label string) resolver { return object{"title": label}.resolver() })
		}
		return plain[field]
	}
}

func (u user) resolve(field string, _ arguments) any {
	switch field {
	case "id":
		return "gid://gitlab/User/" + strconv.Itoa(u.id)
	case "username":
		return u.login
	}
	return u.login == TokenBot
}

func (p *Project) resolveNote(n *note) resolver {
	if n.hidden {
		return nil
	}
	return func(field string, _ arguments) any {
		switch field {
		case "id":
			return "gid://gitlab/Note/" + strconv.Itoa(n.id)
		case "body":
			return n.body
		case "system":
			return n.system
		case "internal":
			return n.internal
		case "author":
			return resolver(n.author.resolve)
		case "createdAt":
			return seconds(n.created)
		case "lastEditedAt":
			return seconds(cmp.Or(n.edited, n.updated))
		case "lastEditedBy":
			if !n.edited.IsZero() {
				return resolver(n.editor.resolve)
			}
			if p.quirks.GhostEdits {
				return resolver(p.user(Ghost).resolve)
			}
		case "resolvable":
			return n.discussion != ""
		case "resolved":
			return n.resolvedBy != nil
		case "resolvedBy":
			if n.resolvedBy != nil {
				return resolver(n.resolvedBy.resolve)
			}
		case "discussion":
			return object{"id": "gid://gitlab/Discussion/" + cmp.Or(n.discussion, strconv.Itoa(n.id))}.resolver()
		case "position":
			if n.path != "" {
				return object{"newPath": n.path, "newLine": n.line, "diffRefs": object{"headSha": n.commit}.resolver()}.resolver()
			}
		}
		return nil
	}
}

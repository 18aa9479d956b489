package tracker

import "context"

// Attachment is a file that someone has put on a ticket or in a comment.
type Attachment struct {
	// Name is as its author gave it, so it is not safe as a path.
	Name   string
	Author Account
	// Comment is the id of the comment that it came with. It is empty for one of the ticket itself.
	Comment string
	// Source is what Download needs. Only the adapter knows its form. It may hold a signature that lasts only minutes, so never show it.
	Source string
}

// Downloader fetches attachments.
type Downloader interface {
	// Download asks only the service's own addresses, and those that the service sends it on to, which never see the token.
	// It returns ErrTooLarge for a file of more than limit bytes, without reading it all.
	Download(ctx context.Context, file Attachment, limit int64) ([]byte, error)
}

// Surroundings is the part of a Tracker that tells what lies around a ticket's text. It costs requests of its own,
// so ask when an agent is about to read the ticket, and not in a scan.
type Surroundings interface {
	Downloader
	// Attachments lists the files of the ticket and of the comments that it holds. Links to other servers are not among them.
	Attachments(ctx context.Context, ticket Ticket) ([]Attachment, error)
	// Links lists what the tracker itself links to the ticket within this project. A mention in a text is no link.
	Links(ctx context.Context, id string) ([]Link, error)
}

// PullAttachments is a Host whose comments can hold files.
type PullAttachments interface {
	Downloader
	// AttachmentsOnPull lists the files of one comment of a pull request's Feedback.
	AttachmentsOnPull(ctx context.Context, pull string, comment Comment) ([]Attachment, error)
}

// LinkKind is what a linked ticket or pull request is to the ticket.
type LinkKind string

// The kinds of link.
const (
	// LinkParent is the ticket's parent or epic.
	LinkParent LinkKind = "parent"
	// LinkBlocker is a ticket that has to be done first.
	LinkBlocker LinkKind = "blocker"
	// LinkRelated is a ticket that is linked in any other way.
	LinkRelated LinkKind = "related"
	// LinkClosingPull is an open pull request of the tracker's own repository that says it closes the ticket.
	LinkClosingPull LinkKind = "closing pull request"
)

// Link leads to a ticket or pull request.
type Link struct {
	Kind LinkKind
	ID   string
}

// FieldReader is a Tracker whose tickets have fields besides their description.
type FieldReader interface {
	// Fields returns the ticket's environment and the fields that the config names, leaving out those that are empty.
	Fields(ctx context.Context, id string) ([]Field, error)
}

// Field is one named value of a ticket, as Markdown.
type Field struct{ Name, Value string }

// Attached lists the files that find sees in a ticket's description and in each of its comments.
// The description is given as a comment with no id.
func Attached(ticket Ticket, find func(Comment) ([]Attachment, error)) ([]Attachment, error) {
	var all []Attachment
	for _, text := range append([]Comment{{Author: ticket.Author, Body: ticket.Description}}, ticket.Comments...) {
		found, err := find(text)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// File makes an attachment that came with the comment.
func (c Comment) File(name, source string) Attachment {
	return Attachment{Name: name, Author: c.Author, Comment: c.ID, Source: source}
}

package related

import (
	"bytes"
	"context"
	"errors"
	"image"
	_ "image/gif" // These are the formats that every model with sight takes.
	_ "image/jpeg"
	_ "image/png"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"threadsmith/internal/digest"
	"threadsmith/internal/lists"
	"threadsmith/internal/plaintext"
	"threadsmith/markers/markdown"
	"threadsmith/stages/prompt"
	"threadsmith/stages/ticket"
	"threadsmith/tracker"
)

const (
	mostFiles   = 20
	largestFile = 10 << 20
	// A larger image is refused by providers, so it is given only as a file.
	largestImage = 3 << 20
	longestSide  = 8000
)

// Planned fetches again the attachments with those contents. One that was replaced or added since is not given.
func (g *Gatherer) Planned(ctx context.Context, digests []string) (Found, error) {
	err := g.fetchFromTicket(ctx, anyFile, func(sum string) bool { return slices.Contains(digests, sum) })
	if lost := len(lists.Without(digests, g.found.Digests)); lost > 0 {
		g.leaveUnread(markdown.Count(lost, "attachment")+" that the plan was drafted from", "deleted, replaced or out of reach since")
	}
	return g.found, err
}

// OfRequest fetches the files of the comment that a request is to answer.
func (g *Gatherer) OfRequest(ctx context.Context, request ticket.Request) (Found, error) {
	if request.OnTicket {
		comments := lists.Map(request.Open(), func(comment tracker.Comment) string { return comment.ID })
		err := g.fetchFromTicket(ctx, func(file tracker.Attachment) bool { return slices.Contains(comments, file.Comment) }, anyContent)
		return g.found, err
	}
	host, hasFiles := g.project.Host.(tracker.PullAttachments)
	if !hasFiles || !request.ByApprover {
		return Found{}, nil
	}
	for _, remark := range request.Open() {
		files, err := host.AttachmentsOnPull(ctx, g.ticket.Pull.ID, remark)
		if err == nil {
			err = g.fetch(ctx, host, files, anyContent)
		}
		if err := g.unlessClosedToUs("the comment's attachments", err); err != nil {
			return g.found, err
		}
	}
	return g.found, nil
}

func anyFile(tracker.Attachment) bool { return true }

func anyContent(string) bool { return true }

func (g *Gatherer) readAttachments(ctx context.Context) error {
	return g.fetchFromTicket(ctx, anyFile, anyContent)
}

// ticketFiles lists the files of approvers and of the ticket's author, but for those of restricted comments.
func (g *Gatherer) ticketFiles(ctx context.Context, around tracker.Surroundings) (files []tracker.Attachment, err error) {
	all, err := around.Attachments(ctx, g.ticket.Source)
	if err != nil {
		return nil, g.unlessClosedToUs("the ticket's attachments", err)
	}
	for _, file := range all {
		event := g.ticket.History.Event(file.Comment)
		// An agent may have written what is in a report.
		if file.Comment != "" && (event.Comment.ID == "" || event.IsReport || g.ticket.IsRestricted(file.Comment)) {
			continue
		}
		role, err := g.reader.Role(ctx, file.Author)
		if err != nil {
			return nil, err
		}
		if role.Approver || g.isAuthor(file.Author) {
			files = append(files, file)
		}
	}
	return files, nil
}

func (g *Gatherer) fetchFromTicket(ctx context.Context, chosen func(tracker.Attachment) bool, wanted func(sum string) bool) error {
	around, hasFiles := g.project.Tracker.(tracker.Surroundings)
	if !hasFiles {
		return nil
	}
	files, err := g.ticketFiles(ctx, around)
	if err != nil {
		return err
	}
	return g.fetch(ctx, around, lists.Keep(files, chosen), wanted)
}

// fetch keeps the files whose contents are wanted.
func (g *Gatherer) fetch(ctx context.Context, from tracker.Downloader, files []tracker.Attachment, wanted func(sum string) bool) error {
	if more := len(files) - mostFiles; more > 0 {
		g.leaveUnread(markdown.Count(more, "more attachment"), "over the limit of "+markdown.Count(mostFiles, "file"))
	}
	for _, file := range lists.First(files, mostFiles) {
		name := markdown.Code(plaintext.Clip(plaintext.OneLine(file.Name), 80))
		content, err := from.Download(ctx, file, largestFile)
		sum := digest.Of(string(content))
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, tracker.ErrTooLarge):
			g.leaveUnread(name, "over 10 MiB")
		case err != nil:
			g.project.Log.Warn("an attachment was not fetched", "ticket", g.ticket.ID, "name", file.Name)
			g.leaveUnread(name, "could not be fetched")
		case !slices.Contains(g.found.Digests, sum) && wanted(sum):
			if err := g.keep(file, content, sum); err != nil {
				return err
			}
		}
	}
	return nil
}

func (g *Gatherer) keep(file tracker.Attachment, content []byte, sum string) error {
	name := sum + "-" + safeName(file.Name)
	format := imageFormat(content)
	if format != "" {
		// Agents go by the extension, which the name may lack or have wrong.
		name = name[:len(name)-len(filepath.Ext(name))] + "." + format
	}
	path := filepath.Join(g.folder, name)
	section := prompt.Section{
		Title: "the path of an attached file, which is data too: open it", From: file.Name + ", by " + file.Author.Login,
		Text: path, Rank: prompt.Essential,
	}
	if format != "" {
		section.Image = path
	}
	g.found.Sections = append(g.found.Sections, section)
	g.found.Digests = append(g.found.Digests, sum)
	if err := os.MkdirAll(g.folder, 0o700); err != nil {
		return err
	}
	if _, err := os.Stat(path); err == nil {
		return nil // The job has fetched this content before.
	}
	return os.WriteFile(path, content, 0o400)
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9._-]`)

// safeName keeps the end of a long name, which tells its type.
func safeName(name string) string {
	name = unsafeInName.ReplaceAllString(name, "_")
	return name[max(len(name)-80, 0):]
}

// imageFormat is empty for anything that a model would not take as an image.
func imageFormat(content []byte) string {
	size, format, err := image.DecodeConfig(bytes.NewReader(content))
	if err != nil || len(content) > largestImage || max(size.Width, size.Height) > longestSide {
		return ""
	}
	return format
}

package trackertest

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"threadsmith/internal/lists"
	"threadsmith/tracker"
)

// Uploader is a Service on which people attach files.
type Uploader interface {
	// Attach writes a comment that comes with a file, on a ticket.
	Attach(who Person, id, name string, content []byte) (comment string)
}

// PullUploader is a Forge on which people attach files.
type PullUploader interface {
	// AttachOnPull writes a comment that comes with a file, in a pull request's conversation.
	AttachOnPull(who Person, id, name string, content []byte)
}

// Blocker is a Desk on which people say that one ticket has to be done before another.
type Blocker interface {
	Block(id, blocker string)
}

// picture is no text, and is larger than the body of any redirect.
var picture = []byte(strings.Repeat("\x89PNG\r\n\x1a\n\x00", 500))

func checkDownload(t *testing.T, from tracker.Downloader, files []tracker.Attachment, comment tracker.Comment) {
	t.Helper()
	if len(files) != 1 || files[0].Name != "cart.png" || files[0].Comment != comment.ID || files[0].Author.ID != comment.Author.ID {
		t.Fatalf("%+v came with %+v", comment, files)
	}
	file := files[0]
	if content, err := from.Download(t.Context(), file, int64(len(picture))); err != nil || !slices.Equal(content, picture) {
		t.Errorf("downloaded %.40q, %v", content, err)
	}
	if _, err := from.Download(t.Context(), file, int64(len(picture)-1)); !errors.Is(err, tracker.ErrTooLarge) {
		t.Errorf("a file over the limit gave %v", err)
	}
}

func testAttachments(t *testing.T, desk Desk) {
	uploader, uploads := desk.(Uploader)
	if !uploads {
		t.Skip("nobody can attach a file here")
	}
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another server was asked") }))
	defer elsewhere.Close()
	foreign := elsewhere.URL + "/user-attachments/assets/1"

	adapter := desk.Tracker().(tracker.Surroundings)
	id := openEnrolled(desk, "Attachments")
	desk.Comment(Writer, id, "![elsewhere]("+foreign+") and ![outside](../secret.png)")
	uploader.Attach(Stranger, id, "cart.png", picture)
	ticket := read(t, desk.Tracker(), id)
	files, err := adapter.Attachments(t.Context(), ticket)
	must(t, err)
	checkDownload(t, adapter, files, ticket.Comments[1])
	if content, err := adapter.Download(t.Context(), tracker.Attachment{Name: "a.png", Source: foreign}, 1000); err == nil {
		t.Errorf("another server's address gave %q", content)
	}
}

func testAttachmentsOnPull(t *testing.T, forge Forge) {
	uploader, uploads := forge.(PullUploader)
	if !uploads {
		t.Skip("nobody can attach a file here")
	}
	adapter := forge.Host().(tracker.PullAttachments)
	r := openForReview(t, forge, 1)
	uploader.AttachOnPull(Writer, r.id, "cart.png", picture)
	comment := r.feedback().Conversation[0]
	files, err := adapter.AttachmentsOnPull(t.Context(), r.id, comment)
	must(t, err)
	checkDownload(t, adapter, files, comment)
}

func testLinks(t *testing.T, desk Desk) {
	adapter := desk.Tracker()
	id, other := openEnrolled(desk, "Links"), openEnrolled(desk, "Other")
	var want []tracker.Link
	if linker, links := adapter.(tracker.Linker); links {
		must(t, linker.Link(t.Context(), id, other))
		want = append(want, tracker.Link{Kind: tracker.LinkRelated, ID: other})
	}
	if blocker, blocks := desk.(Blocker); blocks {
		first := openEnrolled(desk, "First")
		blocker.Block(id, first)
		want = append(want, tracker.Link{Kind: tracker.LinkBlocker, ID: first})
	}
	if forge, hosts := desk.(Forge); hosts && !isLocal(desk) {
		propose := func(body string) string {
			c := newChange(t, forge)
			c.push("one")
			c.Body = body
			return c.open().ID
		}
		propose("As in #" + id)
		want = append(want, tracker.Link{Kind: tracker.LinkClosingPull, ID: propose("Closes #" + id)})
	}
	got, err := adapter.(tracker.Surroundings).Links(t.Context(), id)
	if err != nil || len(got) != len(want) || len(lists.Without(want, got)) > 0 {
		t.Errorf("the links are %+v, %v; want %+v", got, err, want)
	}
}

// UploadedFile reads the file that a request holds as a form, for a fake.
func UploadedFile(req *http.Request) (name string, content []byte, err error) {
	file, header, err := req.FormFile("file")
	if err != nil {
		return "", nil, err
	}
	defer file.Close()
	content, err = io.ReadAll(file)
	return header.Filename, content, err
}

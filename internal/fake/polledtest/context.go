package polledtest

import (
	"net/http"
	"strconv"

	"threadsmith/internal/lists"
	"threadsmith/tracker/trackertest"
)

// File is an attachment. Its number is its place among the board's files, from 1.
type File struct {
	Number, Comment int
	Ticket          *Ticket
	Author          *Account
	Name            string
	Content         []byte
}

// Attach implements trackertest.Uploader.
func (b *Board) Attach(who trackertest.Person, id, name string, content []byte) string {
	comment := b.Comment(who, id, "See "+name)
	b.withComment(id, comment, func(ticket *Ticket, c *Comment) {
		b.Files = append(b.Files, File{len(b.Files) + 1, c.Number, ticket, c.Author, name, content})
	})
	return comment
}

// FilesOf lists a ticket's attachments.
func (b *Board) FilesOf(ticket *Ticket) []File {
	return lists.Keep(b.Files, func(file File) bool { return file.Ticket == ticket })
}

// ServeFile answers with the file of that number, to anyone who has logged in.
func (b *Board) ServeFile(w http.ResponseWriter, who *Account, number string) {
	at, _ := strconv.Atoi(number)
	if who == nil || at < 1 || at > len(b.Files) {
		w.WriteHeader(http.StatusNotFound)
		return
	}
	_, _ = w.Write(b.Files[at-1].Content) // The client has gone.
}

// Block implements trackertest.Blocker.
func (b *Board) Block(id, blocker string) {
	b.Update(id, func(t *Ticket) { t.Blockers = append(t.Blockers, blocker) })
}

// TakeFile attaches the file that a request holds.
func (b *Board) TakeFile(req *http.Request, who *Account, ticket *Ticket) error {
	name, content, err := trackertest.UploadedFile(req)
	if err == nil {
		b.Files = append(b.Files, File{Number: len(b.Files) + 1, Ticket: ticket, Author: who, Name: name, Content: content})
	}
	return err
}

package related

import (
	"bytes"
	"image"
	"image/png"
	"path/filepath"
	"testing"

	"threadsmith/tracker"
)

func TestAFileIsAnImageByItsContent(t *testing.T) {
	picture := func(width int) []byte {
		var data bytes.Buffer
		if err := png.Encode(&data, image.NewGray(image.Rect(0, 0, width, 1))); err != nil {
			t.Fatal(err)
		}
		return data.Bytes()
	}
	for _, c := range []struct {
		name    string
		content []byte
		file    string
		isImage bool
	}{
		{"shot.png", picture(8), "sum-shot.png", true},
		{"my shot", picture(8), "sum-my_shot.png", true},
		{"shot.jpg", picture(8), "sum-shot.png", true},
		{"../log.png", []byte("text"), "sum-.._log.png", false},
		{"wide.png", picture(longestSide + 1), "sum-wide.png", false},
	} {
		g := &Gatherer{folder: t.TempDir()}
		if err := g.keep(tracker.Attachment{Name: c.name}, c.content, "sum"); err != nil {
			t.Fatal(err)
		}
		section := g.found.Sections[0]
		if section.Text != filepath.Join(g.folder, c.file) || (section.Image == section.Text) != c.isImage {
			t.Errorf("%q gives %+v", c.name, section)
		}
	}
}

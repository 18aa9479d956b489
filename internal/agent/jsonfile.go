package agent

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

const maxLogin = 1 << 20

// jsonFile is a JSON file in a folder that an agent may have filled with links and pipes.
// It is only opened through an os.Root, so that no link leads out of the folder, and never blocks.
type jsonFile struct{ dir, name string }

func (f jsonFile) read() ([]byte, error) {
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	file, err := root.OpenFile(f.name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file", f.name)
	}
	data, err := io.ReadAll(io.LimitReader(file, maxLogin))
	if err == nil && fields(data) == nil {
		err = fmt.Errorf("%s is not a JSON object", f.name)
	}
	return data, err
}

// write replaces the file in one step. textfile.Write would follow a link to another folder.
func (f jsonFile) write(data []byte) error {
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	draft := f.name + "." + rand.Text()
	if err := errors.Join(root.MkdirAll(filepath.Dir(f.name), 0o700), root.WriteFile(draft, data, 0o600)); err != nil {
		return err
	}
	return root.Rename(draft, f.name)
}

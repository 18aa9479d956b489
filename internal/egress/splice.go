package egress

import (
	"bufio"
	"context"
	"io"
	"net"
	"sync"
)

// Forward joins each connection of a listener to one that dial opens, until ctx ends. It closes the listener.
func Forward(ctx context.Context, listener net.Listener, dial func() (net.Conn, error)) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			far, err := dial()
			if err != nil {
				_ = near.Close()
				return
			}
			splice(ctx, near, far)
		}()
	}
}

// splice copies both ways until both ends have finished or ctx ends, and closes both.
func splice(ctx context.Context, a, b net.Conn) {
	closeBoth := func() {
		_ = a.Close()
		_ = b.Close()
	}
	defer closeBoth()
	stop := context.AfterFunc(ctx, closeBoth)
	defer stop()
	pass := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if err != nil || closeWrite(to) != nil {
			closeBoth()
		}
	}
	var copying sync.WaitGroup
	copying.Go(func() { pass(a, b) })
	pass(b, a)
	copying.Wait()
}

// closeWrite says that nothing more will be sent, and lets the answer still come.
func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// buffered is a connection from which a reader may have read ahead.
type buffered struct {
	net.Conn
	reader *bufio.Reader
}

func (b buffered) Read(into []byte) (int, error) { return b.reader.Read(into) }

func (b buffered) CloseWrite() error { return closeWrite(b.Conn) }

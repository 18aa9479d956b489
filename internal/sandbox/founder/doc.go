// Package founder is what this program does when it is started inside a job's new namespaces: it sends them back to the
// bridge, with some sockets of that network, and ends.
//
// Every job waits for that. Go initialises a package as soon as its imports allow, so this one imports only os and syscall,
// and is done before the rest of the program has begun. That also lets any test program play the part.
package founder

// Role is the program's first argument. Each further one is IPv4 or IPv6, and asks for a TCP socket.
const (
	Role = "threadsmith-found-namespace"
	IPv4 = "4"
	IPv6 = "6"
)

// Channel is the descriptor of the socket on which the user namespace, the network and the sockets are sent, in that order.
const Channel = 3

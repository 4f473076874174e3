package cachebudget

// The connection to the daemon, as docs/architecture.md specifies it.

import (
	"errors"
	"net"
	"syscall"
	"time"
	"unsafe"
)

const (
	greetingMagic = 0x52474243
	followMagic   = 0x4c464243
	fGetSeals     = 1034
	sealShrink    = 2
)

type followRequest struct {
	magic, threads uint32
	cpus           cpuSet
}

type link struct {
	conn      *net.UnixConn
	messages  chan message // the greeting, the wake-ups, and lastly an error
	mappings  [][]byte     // the listening goroutine's, until it ends
	requested followRequest
}

// A packet has room for the four words of a greeting, or for a reply's two.
type packet struct {
	words  [4]uint32
	length int
	memory []byte // the file that came with it,
	err    error  // or why there is none
}

func dial(path string) (*link, error) {
	conn, err := net.DialUnix("unixpacket", nil, &net.UnixAddr{Name: path})
	switch {
	case errors.Is(err, syscall.EAGAIN):
		return nil, errNoAnswer
	case errors.Is(err, syscall.EACCES):
		return nil, errNoPermission
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
		return nil, errNoResources
	case err != nil:
		return nil, errNoDaemon
	}
	l := &link{conn: conn, messages: make(chan message)}
	go l.listen()
	return l, nil
}

func (l *link) close() {
	l.conn.Close()
	for range l.messages {
	}
	for _, memory := range l.mappings {
		syscall.Munmap(memory)
	}
}

// follow asks for a share of the load, unless it has already asked with these values.
func (l *link) follow(threads int, cpus *cpuSet) {
	request := followRequest{followMagic, uint32(threads), *cpus}
	if request == l.requested {
		return
	}
	l.conn.SetWriteDeadline(time.Now().Add(greetingWait))
	if _, err := l.conn.Write(bytesOf(&request)); err == nil {
		l.requested = request
	}
}

func (l *link) listen() {
	defer close(l.messages)

	next := greeting(l.receive())
	for ; next.err == nil; next = wakeUp(l.receive()) {
		l.messages <- next
	}
	l.messages <- next
}

func greeting(p packet) message {
	magic, version, status := p.words[0], p.words[1], p.words[2]
	switch {
	case p.length == 0:
		return message{err: errNoDaemon}
	case p.length < 16 || magic != greetingMagic || version < oldestVersion:
		return message{err: errBadGreeting}
	case status != 0:
		return message{err: refusal(status)}
	}
	return message{segment: p.memory, err: p.err}
}

func wakeUp(p packet) message {
	magic, offset := p.words[0], p.words[1]
	switch {
	case p.length == 0:
		return message{err: errNoDaemon}
	case p.length >= 8 && magic == followMagic && offset%16 == 0 &&
		uint64(offset)+16 <= uint64(len(p.memory)):
		return message{share: (*uint32)(unsafe.Pointer(&p.memory[offset]))}
	}
	return message{}
}

// receive gives a length of 0 when the connection has ended.
func (l *link) receive() (p packet) {
	control := make([]byte, syscall.CmsgSpace(4))
	length, controlLength, flags, _, err := l.conn.ReadMsgUnix(bytesOf(&p.words), control)
	if err != nil {
		return p
	}
	var fds []int
	if headers, _ := syscall.ParseSocketControlMessage(control[:controlLength]); len(headers) > 0 {
		fds, _ = syscall.ParseUnixRights(&headers[0])
	}

	p.length, p.err = length, errBadGreeting
	if len(fds) > 0 && len(l.mappings) < 2 { // the segment, and the shares
		p.memory, p.err = mapFile(fds[0])
	} else if flags&syscall.MSG_CTRUNC != 0 {
		p.err = errNoResources
	}
	if p.memory != nil {
		l.mappings = append(l.mappings, p.memory)
	}
	for _, fd := range fds {
		syscall.Close(fd)
	}
	return p
}

func mapFile(fd int) ([]byte, error) {
	var status syscall.Stat_t

	// A file that could shrink could raise SIGBUS.
	seals, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), fGetSeals, 0)
	if errno != 0 || seals&sealShrink == 0 || syscall.Fstat(fd, &status) != nil ||
		status.Size < int64(unsafe.Sizeof(rawHeader{})) || status.Size > maxSegmentSize {
		return nil, errBadSegment
	}
	memory, err := syscall.Mmap(fd, 0, int(status.Size), syscall.PROT_READ, syscall.MAP_SHARED)
	if err != nil {
		return nil, errNoResources
	}
	return memory, nil
}

// affinity is the main thread's, or empty if it cannot be read.
func affinity() (cpus cpuSet) {
	syscall.RawSyscall(syscall.SYS_SCHED_GETAFFINITY, uintptr(syscall.Getpid()),
		unsafe.Sizeof(cpus), uintptr(unsafe.Pointer(&cpus)))
	return cpus
}

package cachebudget

import (
	"context"
	"io/fs"
	"runtime"
	"sync/atomic"
	"time"
)

const (
	checkInterval = time.Second
	greetingWait  = 100 * time.Millisecond
	hungAfter     = 5 * time.Second
)

// A message from the daemon is its greeting, a share, a bare wake-up, or the end of the link.
type message struct {
	segment segment
	share   *uint32
	err     error
}

// A follower keeps a client's budget true. One goroutine at a time uses it.
type follower struct {
	path       string
	root       fs.FS
	options    Option
	maxThreads int
	publish    func(budget Budget, fallbackReason error)

	membership string  // the text of /proc/self/cgroup
	link       *link   // nil if there is no connection,
	failure    error   // and why
	received   message // what has come over this link, which is unmapped with it
	mayRedial  bool    // a hang-up is answered at once, but only once between two checks
	heard      *group  // the daemon's last word, even if it is gone
	heartbeat  uint32
	beatSeen   time.Time // when the heartbeat last moved
}

func (f *follower) run(ctx context.Context) {
	ticker := time.NewTicker(checkInterval)
	defer ticker.Stop()
	defer f.hangUp(nil)

	for {
		var messages chan message
		if f.link != nil {
			messages = f.link.messages
		}
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			f.check()
		case message := <-messages:
			f.receive(message)
			f.update()
		}
	}
}

// check looks whether the process is in another cgroup, and retries a missing daemon.
func (f *follower) check() {
	text, err := fs.ReadFile(f.root, "proc/self/cgroup")
	if err == nil && string(text) != f.membership {
		f.membership = string(text)
		f.hangUp(errNoAnswer)
	}
	f.mayRedial = true
	if f.link == nil {
		f.connect()
	}
	f.update()
}

func (f *follower) connect() {
	if f.link, f.failure = dial(f.path); f.link == nil {
		return
	}
	select {
	case message := <-f.link.messages:
		f.receive(message)
	case <-time.After(greetingWait):
	}
}

func (f *follower) receive(m message) {
	switch {
	case m.segment != nil:
		f.received, f.beatSeen = m, time.Now()
	case m.share != nil:
		f.received.share = m.share
	case m.err != nil:
		f.readSegment() // it may hold a last quota that we cannot see
		f.hangUp(m.err)
		if m.err == errNoDaemon && f.mayRedial {
			f.mayRedial = false
			f.connect()
		}
	}
}

func (f *follower) hangUp(reason error) {
	if f.link != nil {
		f.link.close()
	}
	f.link, f.failure, f.received = nil, reason, message{}
}

// readSegment returns why the daemon is not the source, or nil.
func (f *follower) readSegment() error {
	if f.link == nil {
		return f.failure
	}
	segment := f.received.segment
	if segment == nil {
		return errNoAnswer
	}
	group, err := segment.read()
	if err != nil {
		f.hangUp(err)
		return err
	}
	f.heard = group

	// The daemon's clock need not be ours, so only the heartbeat's moves count.
	if beat := segment.heartbeat(); beat != f.heartbeat {
		f.heartbeat, f.beatSeen = beat, time.Now()
	} else if time.Since(f.beatSeen) >= hungAfter {
		return errNoHeartbeat
	}
	return nil
}

// groupBudget is the best that is known of the cgroup.
func (f *follower) groupBudget(isLive bool, allowed *cpuSet) group {
	var g group
	switch {
	case isLive:
		g = *f.heard
		g.budget.Source = Daemon
		return g
	case f.heard != nil:
		g = *f.heard
		g.budget.Source = Stale
	case allowed.count() > 0:
		g.budget = guessedBudget(allowed.count())
	default:
		g.budget = guessedBudget(runtime.NumCPU())
	}
	g.budget.Guesses |= GuessedLimits
	g.budget.applyVisibleQuotas(f.root, f.membership)
	return g
}

func (f *follower) update() {
	reason, allowed := f.readSegment(), affinity()
	g := f.groupBudget(reason == nil, &allowed)
	budget, cpus := &g.budget, g.cpuset

	budget.GroupThreads = budget.Threads
	budget.capThreads(f.maxThreads)
	if f.options&IgnoreAffinity == 0 && allowed.count() > 0 {
		cpus = cpus.narrowed(&allowed)
		lower(&budget.CPUs, cpus.count())
		g.capThreads(cpus)
	}

	budget.ThreadsNow = budget.Threads
	if f.options&FollowLoad != 0 && reason == nil {
		f.link.follow(budget.Threads, &cpus)
		if f.received.share != nil {
			lower(&budget.ThreadsNow, int(atomic.LoadUint32(f.received.share)))
		}
	}
	f.publish(*budget, reason)
}

package host

import (
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"runexp/remote/host/system"
)

// group is a process group, with enough to tell it from a later one that has
// the same id.
type group struct {
	ID      int    `json:"id"`
	Session int    `json:"session"`
	Birth   string `json:"birth"` // of its leader
}

// Track journals the process group that pid leads, so that [Host.Restore] or
// the next contact ends it. The process must not have been waited for yet.
func (h *Host) Track(pid int) error {
	session, err := unix.Getsid(pid)
	if errors.Is(err, syscall.ESRCH) { // on BSD, a leader that has just exited; it had our session
		session, err = unix.Getsid(0)
	}
	if err != nil {
		return fmt.Errorf("session of process %d: %w", pid, err)
	}
	birth, _ := h.sys.Birth(pid) // with none, no living leader is taken for this one
	return h.journal.add(&entry{Group: group{ID: pid, Session: session, Birth: birth}})
}

func (h *Host) endGroups(j *journal, o *outcome) {
	for _, e := range j.pending() {
		if e.Group.ID == 0 {
			continue
		}
		if err := h.end(e.Group, j.uid); err != nil {
			o.leave(fmt.Sprint("process group ", e.Group.ID), "ended", err)
			continue
		}
		j.strike(e)
	}
}

// end asks a group to stop, which sudo passes on to its command, and then
// kills it.
func (h *Host) end(g group, author int) error {
	const (
		patience = time.Second
		deadline = 5 * time.Second
	)
	start := time.Now()
	for pause := time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		members, err := h.members(g, author)
		waited := time.Since(start)
		switch {
		case err != nil || len(members) == 0:
			return err
		case waited > deadline:
			return fmt.Errorf("process %d, of uid %d, outlives SIGKILL or may not be sent it", members[0].PID, members[0].UID)
		case waited > patience:
			h.signal(g, members, author, syscall.SIGKILL)
		case pause == time.Millisecond:
			h.signal(g, members, author, syscall.SIGTERM)
		}
		time.Sleep(pause)
	}
}

// signal leaves failures to show as processes that live on.
func (h *Host) signal(g group, members []system.Process, author int, sig syscall.Signal) {
	if author == h.uid {
		_ = syscall.Kill(-g.ID, sig)
		return
	}
	for _, p := range members {
		_ = syscall.Kill(p.PID, sig)
	}
}

// members lists what is left of a group. On the word of another user, the
// journal's author, it lists only that user's processes.
func (h *Host) members(g group, author int) ([]system.Process, error) {
	if g.ID <= 1 || errors.Is(syscall.Kill(-g.ID, 0), syscall.ESRCH) {
		return nil, nil
	}
	if birth, err := h.sys.Birth(g.ID); err == nil && birth != g.Birth {
		return nil, nil
	}
	members, err := h.sys.Members(g.ID)
	return slices.DeleteFunc(members, func(p system.Process) bool {
		session, err := unix.Getsid(p.PID)
		return err != nil || session != g.Session || author != h.uid && p.UID != author
	}), err
}

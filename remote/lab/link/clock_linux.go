package link

import (
	"math"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const never = time.Duration(math.MaxInt64)

// A sleeping CPU wakes late, so the link wakes early and spins for the rest of
// the wait. It spins for only a share of its time: under heavier traffic the CPU
// sleeps lightly, and the endpoints need it.
const (
	spinLead  = 150 * time.Microsecond
	spinShare = 8                    // one part in so many
	spinBurst = 5 * time.Millisecond // the most that can be saved up
)

// attention is how often a link that has no time to sleep looks for requests.
const attention = time.Millisecond

// clock tells the time, and waits for it, for a frame or for a request.
type clock struct {
	start  time.Time
	fds    []unix.PollFd // requests, the timer, then the rings
	alarm  time.Duration // what the timer is set to
	polled time.Duration

	credit   time.Duration // for spinning
	credited time.Duration // when it was last added to
	spinning time.Duration // until when
}

func newClock(requests int, rings []int) (*clock, error) {
	// Unlike a timeout, a timerfd has no slack.
	timer, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	c := &clock{start: time.Now(), alarm: never}
	for _, fd := range append([]int{requests, timer}, rings...) {
		c.fds = append(c.fds, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	}
	return c, nil
}

func (c *clock) now() time.Duration { return time.Since(c.start) }

// at converts a recent stamp from the wall clock, which may be stepped.
func (c *clock) at(stamp int64) time.Duration {
	now := time.Now()
	return now.Sub(c.start) - max(0, time.Duration(now.UnixNano()-stamp))
}

func (c *clock) ignoreRequests() { c.fds[0].Fd = -1 }

// wait returns by due, or when a frame or a request comes, and often sooner. It
// reports whether a request has come.
func (c *clock) wait(now, due time.Duration) (requested bool, err error) {
	if now < c.spinning {
		return false, nil
	}
	if due <= now {
		if now-c.polled < attention {
			return false, nil
		}
		return c.poll(now, &unix.Timespec{})
	}
	c.credit = min(spinBurst, c.credit+(now-c.credited)/spinShare)
	c.credited = now
	if c.credit >= spinLead {
		if due-now <= spinLead {
			c.credit -= due - now
			c.spinning = due
			return false, nil
		}
		if due != never {
			due -= spinLead
		}
	}
	if due != c.alarm {
		c.alarm = due
		var timer unix.ItimerSpec // zero stops it
		if due != never {
			timer.Value = unix.NsecToTimespec(int64(due - now))
		}
		if _, _, errno := unix.RawSyscall6(unix.SYS_TIMERFD_SETTIME, uintptr(c.fds[1].Fd), 0, uintptr(unsafe.Pointer(&timer)), 0, 0, 0); errno != 0 {
			return false, os.NewSyscallError("timerfd_settime", errno)
		}
	}
	return c.poll(now, nil)
}

func (c *clock) poll(now time.Duration, timeout *unix.Timespec) (requested bool, err error) {
	c.polled = now
	_, _, errno := unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&c.fds[0])), uintptr(len(c.fds)), uintptr(unsafe.Pointer(timeout)), 0, 0, 0)
	if errno != 0 && errno != unix.EINTR {
		return false, os.NewSyscallError("ppoll", errno)
	}
	return errno == 0 && c.fds[0].Revents != 0, nil
}

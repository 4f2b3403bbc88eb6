package freebsd

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"runexp/remote/host/system"
	"runexp/remote/testbed"
)

const (
	mtuKind system.Kind = "mtu"

	// linkWait is how long a card may take to find its link after a new MTU.
	linkWait = 15 * time.Second
)

// nic is an interface as ifconfig(8) prints it.
type nic struct {
	name      string
	mtu       int
	options   []string
	addresses []netip.Addr
	noCarrier bool
}

var (
	nicHead    = regexp.MustCompile(`^(\S+): flags=.* mtu (\d+)`)
	nicOptions = regexp.MustCompile(`^\toptions=\w+<(.*)>`)
	nicAddress = regexp.MustCompile(`^\tinet6? ([^\s%/]+)`)
	routeNIC   = regexp.MustCompile(`(?m)^ *interface: (\S+)`)
)

func (s System) nics() ([]nic, error) {
	out, err := s.Machine.Run("ifconfig", "-a")
	var nics []nic
	for line := range strings.Lines(out) {
		if head := nicHead.FindStringSubmatch(line); head != nil {
			mtu, _ := strconv.Atoi(head[2])
			nics = append(nics, nic{name: head[1], mtu: mtu})
		}
		if len(nics) == 0 {
			continue
		}
		n := &nics[len(nics)-1]
		if options := nicOptions.FindStringSubmatch(line); options != nil {
			n.options = strings.Split(strings.ToLower(options[1]), ",")
		}
		if inet := nicAddress.FindStringSubmatch(line); inet != nil {
			address, _ := netip.ParseAddr(inet[1])
			n.addresses = append(n.addresses, address)
		}
		n.noCarrier = n.noCarrier || line == "\tstatus: no carrier\n"
	}
	return nics, err
}

func (s System) findNIC(match func(nic) bool) (nic, error) {
	nics, err := s.nics()
	if err != nil {
		return nic{}, err
	}
	if i := slices.IndexFunc(nics, match); i >= 0 {
		return nics[i], nil
	}
	return nic{}, fmt.Errorf("the interface: %w", fs.ErrNotExist)
}

func (s System) ifconfig(name string) (nic, error) {
	return s.findNIC(func(n nic) bool { return n.name == name })
}

// route is the way that some test traffic takes.
type route struct {
	nic      string
	fixedMTU bool
}

// routes finds the way to each peer or, for a bystander, its own interface.
func (s System) routes(t testbed.Traffic) ([]route, error) {
	if len(t.Peers) == 0 {
		own, err := s.findNIC(func(n nic) bool { return t.Address.IsValid() && slices.Contains(n.addresses, t.Address.WithZone("")) })
		if err != nil {
			return nil, errors.New("this host is in no test, and no interface has its address; give it an `address`")
		}
		return []route{{nic: own.name}}, nil
	}
	var routes []route
	for _, peer := range t.Peers {
		family := "-inet"
		if peer = peer.Unmap(); peer.Is6() {
			family = "-inet6"
		}
		out, _ := s.Machine.Run("route", "-n", "get", family, peer.String())
		name := routeNIC.FindStringSubmatch(out)
		if name == nil {
			return nil, errors.New("there is no route to a peer")
		}
		routes = append(routes, route{name[1], strings.Contains(out, "FIXEDMTU")})
	}
	return routes, nil
}

func (s System) mtuSteps(mtu int, t testbed.Traffic) ([]system.Step, error) {
	routes, err := s.routes(t)
	if err != nil {
		return nil, fmt.Errorf("mtu: %w", err)
	}
	var steps []system.Step
	for i, r := range routes {
		if r.fixedMTU { // the kernel would not raise it with the interface's, then or afterwards
			return nil, fmt.Errorf("mtu: the route to a peer through %s has an MTU of its own", r.nic)
		}
		if slices.Contains(routes[:i], r) {
			continue
		}
		knob, want := system.Knob{Kind: mtuKind, Key: r.nic, Label: "mtu " + r.nic}, strconv.Itoa(mtu)
		steps = append(steps, system.Step{Knob: knob, Set: func() error { return s.setMTU(r.nic, want) }})
	}
	return steps, nil
}

// setMTU waits for the link, which many cards drop at a change.
func (s System) setMTU(name, mtu string) error {
	before, err := s.ifconfig(name)
	if err != nil || strconv.Itoa(before.mtu) == mtu {
		return err
	}
	if _, err := s.Machine.Run("ifconfig", name, "mtu", mtu); err != nil {
		return err
	}
	for deadline := time.Now().Add(linkWait); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		now, err := s.ifconfig(name)
		if err == nil && strconv.Itoa(now.mtu) != mtu {
			return fmt.Errorf("%s did not take: it reads back as %d", mtu, now.mtu)
		}
		if err != nil || !now.noCarrier || before.noCarrier {
			return err
		}
	}
	return fmt.Errorf("the link has not come back after %s", linkWait)
}

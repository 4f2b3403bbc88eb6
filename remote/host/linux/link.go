//go:build linux

package linux

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"time"

	"github.com/safchain/ethtool"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"runexp/remote/host/system"
	"runexp/remote/testbed"
)

func linkByName(name string) (netlink.Link, error) {
	link, err := netlink.LinkByName(name)
	if _, gone := errors.AsType[netlink.LinkNotFoundError](err); gone {
		return nil, fmt.Errorf("interface %s: %w", name, fs.ErrNotExist)
	}
	return link, err
}

func linkKnob(kind system.Kind, link netlink.Link) system.Knob {
	name := link.Attrs().Name
	return system.Knob{Kind: kind, Key: name, Label: string(kind) + " " + name}
}

// trafficLinks finds the interfaces that lead to the peers or, for a host with
// none, the one that has its test address.
func trafficLinks(t testbed.Traffic) ([]netlink.Link, error) {
	var indexes []int
	for _, peer := range t.Peers {
		route, err := lookUp(peer.Unmap(), t.Address, false)
		if err != nil {
			return nil, err
		}
		indexes = append(indexes, route.LinkIndex)
	}
	if len(t.Peers) == 0 {
		addresses, err := dump(func() ([]netlink.Addr, error) { return netlink.AddrList(nil, netlink.FAMILY_ALL) })
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(addresses, func(a netlink.Addr) bool { return a.IP.Equal(t.Address.AsSlice()) })
		if i < 0 {
			return nil, errors.New("cannot tell which interface carries the test traffic; give the host an `address` that is on it")
		}
		indexes = append(indexes, addresses[i].LinkIndex)
	}
	var links []netlink.Link
	for i, index := range indexes {
		if slices.Index(indexes, index) < i {
			continue
		}
		link, err := netlink.LinkByIndex(index)
		if err != nil {
			return nil, err
		}
		links = append(links, link)
	}
	return links, nil
}

// linkNumber is a numeric attribute of an interface.
type linkNumber struct {
	kind system.Kind
	get  func(*netlink.LinkAttrs) int
	set  func(netlink.Link, int) error
}

var (
	mtus     = linkNumber{kindMTU, func(a *netlink.LinkAttrs) int { return a.MTU }, setMTU}
	segments = linkNumber{kindSegments, func(a *netlink.LinkAttrs) int { return int(a.GSOMaxSegs) }, netlink.LinkSetGSOMaxSegs}
)

func (n linkNumber) read(name string) (string, error) {
	link, err := linkByName(name)
	if err != nil {
		return "", err
	}
	return strconv.Itoa(n.get(link.Attrs())), nil
}

func (n linkNumber) write(name, value string) error {
	number, err := strconv.Atoi(value)
	if err != nil {
		return err
	}
	link, err := linkByName(name)
	if err != nil {
		return err
	}
	return n.set(link, number)
}

func (n linkNumber) step(link netlink.Link, value int, side []system.Knob) system.Step {
	knob := linkKnob(n.kind, link)
	return system.Step{Knob: knob, Side: side, Set: func() error {
		if err := n.set(link, value); err != nil {
			return fmt.Errorf("the kernel refuses %d: %w", value, err)
		}
		return confirm(knob, strconv.Itoa(value))
	}}
}

// setMTU also waits for the link to come back, since many NICs reset.
func setMTU(link netlink.Link, mtu int) error {
	const patience = 15 * time.Second
	running := func(l netlink.Link) bool { return l.Attrs().RawFlags&unix.IFF_LOWER_UP != 0 }
	if err := netlink.LinkSetMTU(link, mtu); err != nil || !running(link) {
		return err
	}
	for start := time.Now(); time.Since(start) < patience; time.Sleep(20 * time.Millisecond) {
		if now, err := netlink.LinkByIndex(link.Attrs().Index); err != nil || running(now) {
			return err
		}
	}
	return fmt.Errorf("the link is still down after %v", patience)
}

// leastIPv6MTU is the MTU below which Linux takes IPv6 off an interface, with
// its addresses, routes and sysctls.
const leastIPv6MTU = 1280

func mtuSteps(mtu int, t testbed.Traffic) ([]system.Step, error) {
	links, err := trafficLinks(t)
	if err != nil {
		return nil, err
	}
	for _, link := range links {
		if least, most := mtuRange(link); mtu < least || most > 0 && mtu > most {
			return nil, fmt.Errorf("%s takes %d to %d, not %d", link.Attrs().Name, least, cmp.Or(most, math.MaxInt32), mtu)
		}
	}
	if mtu < leastIPv6MTU {
		if len(t.Peers) == 0 || slices.ContainsFunc(t.Peers, func(p netip.Addr) bool { return p.Unmap().Is6() }) {
			return nil, fmt.Errorf("%d is below the %d that IPv6 needs, so it can be set only towards IPv4 peers", mtu, leastIPv6MTU)
		}
		return routeMTUs.steps(strconv.Itoa(mtu), t)
	}
	all, err := dump(netlink.LinkList)
	var steps []system.Step
	for _, link := range links {
		steps = append(steps, mtus.step(link, mtu, mtuSide(link, all)))
	}
	return steps, err
}

// mtuRange is what the driver takes; zero is no limit.
func mtuRange(link netlink.Link) (least, most int) {
	message := nl.NewIfInfomsg(unix.AF_UNSPEC)
	message.Index = int32(link.Attrs().Index)
	request := nl.NewNetlinkRequest(unix.RTM_GETLINK, unix.NLM_F_ACK)
	request.AddData(message)
	replies, err := request.Execute(unix.NETLINK_ROUTE, unix.RTM_NEWLINK)
	if err != nil || len(replies) == 0 {
		return 0, 0
	}
	attributes, _ := nl.ParseRouteAttr(replies[0][message.Len():])
	for _, a := range attributes {
		switch a.Attr.Type {
		case unix.IFLA_MIN_MTU:
			least = int(nl.NativeEndian().Uint32(a.Value))
		case unix.IFLA_MAX_MTU:
			most = int(nl.NativeEndian().Uint32(a.Value))
		}
	}
	return least, most
}

// mtuSide lists what follows an interface's MTU down and not back up: the
// interfaces stacked on it, such as VLANs, and IPv6's own MTU on each.
func mtuSide(link netlink.Link, all []netlink.Link) []system.Knob {
	stack := []netlink.Link{link}
	for i := 0; i < len(stack); i++ {
		for _, l := range all {
			// A veth's "parent" is its other end, and one in another namespace is not ours.
			if a := l.Attrs(); a.ParentIndex == stack[i].Attrs().Index && a.NetNsID < 0 && l.Type() != "veth" && !slices.Contains(stack, l) {
				stack = append(stack, l)
			}
		}
	}
	var side []system.Knob
	for _, l := range slices.Backward(stack) {
		ipv6 := system.SysctlKnob("net.ipv6.conf." + swap(l.Attrs().Name) + ".mtu")
		if _, err := (sysctls{}).read(ipv6.Key); err == nil {
			side = append(side, ipv6)
		}
		if l != link {
			side = append(side, linkKnob(kindMTU, l))
		}
	}
	return side
}

// lros is large receive offload, "on" or "off".
type lros struct{}

const featureLRO = "rx-lro"

func (lros) read(name string) (string, error) {
	value := "off"
	err := withEthtool(func(e *ethtool.Ethtool) error {
		on, err := e.Features(name)
		if on[featureLRO] {
			value = "on"
		}
		return err
	})
	if errors.Is(err, unix.ENODEV) {
		err = fs.ErrNotExist
	}
	return value, err
}

func (lros) write(name, value string) error {
	return withEthtool(func(e *ethtool.Ethtool) error { return e.Change(name, map[string]bool{featureLRO: value == "on"}) })
}

// lroKnobs lists the interfaces that have it on.
func lroKnobs() []system.Knob {
	var knobs []system.Knob
	links, _ := dump(netlink.LinkList)
	for _, link := range links {
		if value, _ := (lros{}).read(link.Attrs().Name); value == "on" {
			knobs = append(knobs, linkKnob(kindLRO, link))
		}
	}
	return knobs
}

func withEthtool(ask func(*ethtool.Ethtool) error) error {
	e, err := ethtool.NewEthtool()
	if err != nil {
		return err
	}
	defer e.Close()
	return ask(e)
}

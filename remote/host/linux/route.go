//go:build linux

package linux

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"runexp/remote/host/system"
	"runexp/remote/testbed"
)

// ourProtocol marks runexp's routes; no routing daemon is assigned it.
const ourProtocol netlink.RouteProtocol = 213

// noRoute is the value of a metric that no route of ours sets.
const noRoute = "default"

// metric is an attribute of the route to one peer. The host's own routes are
// never edited: a copy of the one in use, for that peer alone, goes in front
// of it, and undoing is deleting the copy.
type metric struct {
	kind  system.Kind
	label string
	get   func(*netlink.Route) string
	set   func(*netlink.Route, string)
}

var (
	initCwnds = metric{
		kindInitCwnd, "initcwnd",
		func(r *netlink.Route) string { return strconv.Itoa(r.InitCwnd) },
		func(r *netlink.Route, value string) { r.InitCwnd, _ = strconv.Atoi(value) },
	}
	congestions = metric{
		kindCongestion, "congestion",
		func(r *netlink.Route) string { return r.Congctl },
		func(r *netlink.Route, value string) { r.Congctl = value },
	}
	routeMTUs = metric{
		kindRouteMTU, "mtu of the route",
		func(r *netlink.Route) string { return strconv.Itoa(r.MTU) },
		func(r *netlink.Route, value string) { r.MTU, _ = strconv.Atoi(value) },
	}
)

// steps gives the metric a value on the route to each peer.
func (m metric) steps(value string, t testbed.Traffic) ([]system.Step, error) {
	var steps []system.Step
	for _, peer := range t.Peers {
		peer = peer.Unmap()
		route, err := lookUp(peer, t.Address, true)
		if err != nil {
			return nil, err
		}
		if peer.Is6() && route.Protocol != ourProtocol && route.Dst != nil && isHost(route.Dst) && route.Priority <= 1 {
			return nil, errors.New("no route can go in front of this host's IPv6 route to the peer, " +
				"which is local or has metric 1; within one host, use IPv4")
		}
		knob := system.Knob{Kind: m.kind, Key: peer.WithZone("").String(), Label: m.label}
		steps = append(steps, system.Step{Knob: knob, Set: func() error { return m.override(peer, t.Address, value) }})
	}
	return steps, nil
}

func isHost(dst *net.IPNet) bool {
	ones, bits := dst.Mask.Size()
	return ones == bits
}

func (m metric) override(peer, source netip.Addr, value string) error {
	route, err := lookUp(peer, source, true)
	if err != nil {
		return err
	}
	if route.Protocol == ourProtocol { // it has another metric of this run
		if err := remove(*route); err != nil {
			return err
		}
	}
	route.Dst, route.Protocol = netlink.NewIPNet(peer.AsSlice()), ourProtocol
	route.Priority = 0 // among equals, IPv4 prefers the newest
	if peer.Is6() {
		route.Priority = 1 // 0 would mean 1024
	}
	route.Flags &= unix.RTNH_F_ONLINK // the others are the kernel's to set
	for _, hop := range route.MultiPath {
		hop.Flags &= unix.RTNH_F_ONLINK
	}
	m.set(route, value)
	if err := netlink.RouteAddEcmp(route); err != nil {
		if m.kind == kindCongestion && errors.Is(err, syscall.EINVAL) {
			err = noSuchCongestion()
		}
		return fmt.Errorf("the kernel refuses %s: %w", value, err)
	}
	if route, err = lookUp(peer, source, true); err != nil {
		return err
	}
	if route.Protocol != ourProtocol || m.get(route) != value {
		return fmt.Errorf("%s did not take: the route to the peer has %s", value, m.get(route))
	}
	return nil
}

func (m metric) read(peer string) (string, error) {
	routes, err := ourRoutes(peer)
	if err != nil || len(routes) == 0 {
		return noRoute, err
	}
	return m.get(&routes[0]), nil
}

// write removes our route, and all its metrics with it.
func (metric) write(peer, _ string) error {
	routes, err := ourRoutes(peer)
	for _, route := range routes {
		err = errors.Join(err, remove(route))
	}
	return err
}

func remove(r netlink.Route) error {
	err := netlink.RouteDel(&netlink.Route{
		Dst: r.Dst, Table: r.Table, Protocol: ourProtocol, Priority: r.Priority, Scope: r.Scope, Type: r.Type,
	})
	if err != nil {
		return fmt.Errorf("%w; `ip route flush table all proto %d`, with -6 for IPv6, removes runexp's routes", err, ourProtocol)
	}
	return nil
}

func ourRoutes(peer string) ([]netlink.Route, error) {
	ip := net.ParseIP(peer)
	filter := &netlink.Route{Dst: netlink.NewIPNet(ip), Protocol: ourProtocol}
	return dump(func() ([]netlink.Route, error) {
		return netlink.RouteListFiltered(nl.GetIPFamily(ip), filter, netlink.RT_FILTER_DST|netlink.RT_FILTER_PROTOCOL|netlink.RT_FILTER_TABLE)
	})
}

// dump lists again what changed while it was being listed.
func dump[T any](list func() ([]T, error)) (items []T, err error) {
	for range 10 {
		if items, err = list(); !errors.Is(err, netlink.ErrDumpInterrupted) {
			break
		}
	}
	return items, err
}

// lookUp finds the way from source to peer: as it stands in the routing table,
// or else as resolved for one packet.
func lookUp(peer, source netip.Addr, entry bool) (*netlink.Route, error) {
	options := &netlink.RouteGetOptions{FIBMatch: entry, Oif: peer.Zone()}
	if source = source.Unmap(); source.IsValid() && source.Is4() == peer.Is4() && !peer.IsLoopback() {
		options.SrcAddr = source.AsSlice()
	}
	routes, err := netlink.RouteGetWithOptions(peer.AsSlice(), options)
	if err != nil && options.SrcAddr != nil { // behind NAT, the test address is not the host's own
		return lookUp(peer, netip.Addr{}, entry)
	}
	if err != nil {
		return nil, fmt.Errorf("no route to a peer: %w", err)
	}
	route := &routes[0]
	if route.Type == unix.RTN_LOCAL { // without policy rules, IPv4 calls this table main
		route.Table = unix.RT_TABLE_LOCAL
	}
	return route, nil
}

// hasAdvertisedRoute reports whether the kernel holds a route by way of an
// IPv6 router that advertised itself.
func hasAdvertisedRoute() bool {
	routes, _ := dump(func() ([]netlink.Route, error) {
		return netlink.RouteListFiltered(netlink.FAMILY_V6, &netlink.Route{Protocol: unix.RTPROT_RA}, netlink.RT_FILTER_PROTOCOL|netlink.RT_FILTER_TABLE)
	})
	return slices.ContainsFunc(routes, func(r netlink.Route) bool { return r.Gw != nil })
}

// Forget deletes the peers' cached TCP metrics, as `ip tcp_metrics delete` does.
func (System) Forget(peers []netip.Addr) error {
	const ( // from linux/tcp_metrics.h
		version       = 1
		commandDelete = 2
		attributeIPv4 = 1
		attributeIPv6 = 2
	)
	family, err := metricsFamily()
	if err != nil {
		return err
	}
	for _, peer := range peers {
		attribute := attributeIPv6
		if peer = peer.Unmap(); peer.Is4() {
			attribute = attributeIPv4
		}
		request := nl.NewNetlinkRequest(int(family.ID), unix.NLM_F_ACK)
		request.AddRawData([]byte{commandDelete, version, 0, 0})
		request.AddRawData(nl.NewRtAttr(attribute, peer.AsSlice()).Serialize())
		if _, err := request.Execute(unix.NETLINK_GENERIC, 0); err != nil && !errors.Is(err, syscall.ESRCH) {
			return err
		}
	}
	return nil
}

var metricsFamily = sync.OnceValues(func() (*netlink.GenlFamily, error) { return netlink.GenlFamilyGet("tcp_metrics") })

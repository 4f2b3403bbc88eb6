package agent

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"runexp/remote/wire"
)

// locate finds the host's test addresses.
func (a *agent) locate(ctx context.Context, hints wire.Hints) (wire.Site, error) {
	var site wire.Site
	for _, variable := range a.login.Env {
		// SSH_CONNECTION is the client's address and port, then the server's.
		if value, ok := strings.CutPrefix(variable, "SSH_CONNECTION="); ok && len(strings.Fields(value)) == 4 {
			site.Control, _ = netip.ParseAddr(strings.Fields(value)[2])
			site.Control = site.Control.Unmap()
		}
	}
	own, err := ownAddresses()
	if err != nil {
		return site, err
	}
	first, err := choose(ctx, hints, site.Control, own)
	if err != nil {
		return site, err
	}
	site.Addresses = []wire.Address{first}
	for _, sibling := range own.beside(first.Listen) {
		if sibling.Is4() != first.Listen.Is4() && !sibling.IsLinkLocalUnicast() {
			site.Addresses = append(site.Addresses, wire.Address{Listen: sibling, Dial: sibling})
			break
		}
	}
	return site, nil
}

func choose(ctx context.Context, hints wire.Hints, control netip.Addr, own addresses) (wire.Address, error) {
	outside := func(a netip.Addr) bool { return a.IsValid() && !a.IsLoopback() }
	plain := func(a netip.Addr) wire.Address { return wire.Address{Listen: a, Dial: a} }
	if hints.Address != "" {
		found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", hints.Address)
		if err != nil {
			return wire.Address{}, fmt.Errorf("address: %w", err)
		}
		for _, a := range found {
			if own.has(a.Unmap()) {
				return plain(a.Unmap()), nil
			}
		}
		if !slices.ContainsFunc(found, func(a netip.Addr) bool { return a.Unmap() == hints.Dialled }) {
			return wire.Address{}, fmt.Errorf("address %s is not on any of this host's interfaces", hints.Address)
		}
	}
	switch {
	case outside(hints.Dialled) && own.has(hints.Dialled):
		return plain(hints.Dialled), nil
	case outside(hints.Dialled) && outside(control) && control.Is4() == hints.Dialled.Is4(): // behind NAT
		return wire.Address{Listen: control, Dial: hints.Dialled}, nil
	case outside(hints.Toward):
		a, err := source(ctx, hints.Toward)
		return plain(a), err
	case control.IsValid() && own.has(control):
		return plain(control), nil
	}
	return plain(netip.AddrFrom4([4]byte{127, 0, 0, 1})), nil
}

// source asks the routing table; connecting a UDP socket sends nothing.
func source(_ context.Context, peer netip.Addr) (netip.Addr, error) {
	conn, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(netip.AddrPortFrom(peer, 9)))
	if err != nil {
		return netip.Addr{}, err
	}
	defer func() { _ = conn.Close() }()
	return conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap(), nil
}

// addresses is the host's own, by interface.
type addresses [][]netip.Addr

func ownAddresses() (addresses, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	own := make(addresses, len(interfaces))
	for i, nic := range interfaces {
		prefixes, err := nic.Addrs()
		if err != nil {
			return nil, err
		}
		for _, prefix := range prefixes {
			if p, err := netip.ParsePrefix(prefix.String()); err == nil {
				own[i] = append(own[i], p.Addr())
			}
		}
	}
	return own, nil
}

// beside lists the addresses of the interface that has a.
func (own addresses) beside(a netip.Addr) []netip.Addr {
	for _, list := range own {
		if slices.Contains(list, a.WithZone("")) {
			return list
		}
	}
	return nil
}

func (own addresses) has(a netip.Addr) bool { return a.IsLoopback() || own.beside(a) != nil }

package remote

import (
	"context"
	"fmt"
	"net/netip"

	"runexp/remote/measure"
	"runexp/remote/wire"
)

// site is where a role takes test traffic.
type site struct {
	wire.Site
	dialled netip.Addr
}

// address is the role's test address in a family, or in its first for none.
func (s site) address(family measure.Family) (wire.Address, bool) {
	for _, a := range s.Addresses {
		if family == "" || a.Listen.Is4() == (family == measure.IPv4) {
			return a, true
		}
	}
	return wire.Address{}, false
}

// locate finds every role's test addresses.
func (f *Fleet) locate(ctx context.Context) error {
	if f.lab != nil {
		for name, r := range f.roles {
			for _, family := range []measure.Family{measure.IPv4, measure.IPv6} {
				a := f.lab.Address(name, family)
				r.site.Addresses = append(r.site.Addresses, wire.Address{Listen: a, Dial: a})
			}
		}
		return nil
	}
	if err := f.each(func(m *machine) error { return m.locate(ctx, netip.Addr{}) }); err != nil {
		return err
	}
	// A host known only by loopback, as `local` is, takes the address from which
	// it would reach the others.
	for _, other := range f.options.Roles {
		if toward := f.roles[other.Name].site.Addresses[0].Dial; !toward.IsLoopback() {
			return f.each(func(m *machine) error { return m.locate(ctx, toward) })
		}
	}
	return nil
}

func (m *machine) locate(ctx context.Context, toward netip.Addr) (err error) {
	for _, name := range m.roles {
		r := m.fleet.roles[name]
		if known, ok := r.site.address(""); ok && !known.Dial.IsLoopback() {
			continue
		}
		hints := wire.Hints{Address: r.Address, Dialled: r.site.dialled, Toward: toward}
		if r.site.Site, err = call(ctx, m, wire.Locate, answerLimit, hints); err != nil {
			return err
		}
	}
	return nil
}

type pathKey struct {
	from, to string
	family   measure.Family
}

// path is the addresses of the two ends of a flow.
type path struct{ client, server wire.Address }

// path finds the addresses for traffic between two roles. Each is looked up
// once, so a run costs no round trip here.
func (f *Fleet) path(ctx context.Context, key pathKey) (path, error) {
	if p, known := f.paths[key]; known {
		return p, nil
	}
	from, to := f.roles[key.from], f.roles[key.to]
	var p path
	var found bool
	p.server, found = to.site.address(key.family)
	switch {
	case from.machine == to.machine && to.Address == "":
		p.server.Listen = netip.AddrFrom4([4]byte{127, 0, 0, 1})
		if key.family == measure.IPv6 {
			p.server.Listen = netip.IPv6Loopback()
		}
		p.server.Dial = p.server.Listen
		p.client = p.server
	case !found:
		return p, fmt.Errorf("%s: its test interface has no %s address: give it an `address`", key.to, key.family)
	case from.machine != to.machine && p.server.Dial.IsLoopback():
		return p, fmt.Errorf("%s: it is known only by a loopback address, which %s cannot reach: give it an `address`", key.to, key.from)
	default:
		var err error
		if p.client, err = from.source(ctx, p.server.Dial); err != nil {
			return p, fmt.Errorf("%s: no route to %s: %w", key.from, key.to, err)
		}
	}
	f.paths[key] = p
	return p, nil
}

// source is the role's `address`, or else the one that its routes choose.
func (r *role) source(ctx context.Context, peer netip.Addr) (wire.Address, error) {
	family := measure.IPv6
	if peer.Is4() {
		family = measure.IPv4
	}
	own, found := r.site.address(family)
	if found && (r.Address != "" || r.fleet.lab != nil) {
		return own, nil
	}
	routed, err := call(ctx, r.machine, wire.Source, answerLimit, peer)
	if routed == own.Listen {
		return own, err
	}
	return wire.Address{Listen: routed, Dial: routed}, err
}

// environment adds each role's address to a shell command's variables.
func (f *Fleet) environment(factors []string, family measure.Family) []string {
	env := append([]string(nil), factors...)
	for _, r := range f.options.Roles {
		if a, found := f.roles[r.Name].site.address(family); found {
			env = append(env, r.Name+"="+a.Dial.String())
		}
	}
	return env
}

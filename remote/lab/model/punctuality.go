package model

import "time"

// A packet's allowance for lateness is a hundredth of the time that it should
// take, and at least minAllowance: 1% or 0.1 ms of a round trip.
const minAllowance = 50 * time.Microsecond

// punctuality judges whether the link's lateness could touch a run's figures.
type punctuality struct {
	packets    float64
	stragglers float64 // late by twenty allowances
	late       float64 // summed over the packets, as is allowed
	allowed    float64
}

func (u *punctuality) add(p parcel, late time.Duration) {
	packets, allowance := float64(p.packets), max(minAllowance, (p.due-p.sent)/100)
	u.packets += packets
	u.late += packets * float64(late)
	u.allowed += packets * float64(allowance)
	if late > 20*allowance {
		u.stragglers += packets
	}
}

// poor says that the lateness would show in a mean, and so in a throughput that
// a window limits, or else in a 99th percentile.
func (u *punctuality) poor() bool {
	return u.late > u.allowed || u.stragglers > u.packets/100
}

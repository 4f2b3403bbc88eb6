package endpoint

import (
	"time"

	"runexp/remote/measure"
)

// seriesLength bounds a time series. A longer one is thinned by half.
const seriesLength = 256

// reading is the state of all a stream's links at one time.
type reading struct {
	at              time.Duration
	bytes, messages int64 // received so far
	retransmits     int64 // so far
	cwnd            int64
	rtt             time.Duration // the mean
}

// mark is a reading to be taken at a set time, with each link's bytes.
type mark struct {
	due   time.Duration
	taken bool
	reading
	links []int64
}

// meter reads one end of a stream from outside its loops: the links' counters
// at a receiver, TCP's state at a sender.
type meter struct {
	*session
	sender bool
	shift  time.Duration // the flow's clock less the session's

	from, to               mark // of the measurement
	contestFrom, contestTo mark
	series                 []reading
	rtts                   histogram
}

// run meters a stream that began at the given time, until its duration is over
// or all its links are done.
func (m *meter) run(begin time.Duration, done <-chan struct{}) {
	period := 100 * time.Millisecond
	m.from.due, m.to.due = begin+m.flow.Warmup, never
	if m.flow.Duration > 0 {
		m.to.due = m.from.due + m.flow.Duration
		period = max(min(period, m.flow.Duration/10), time.Millisecond)
	}
	m.contestFrom.due, m.contestTo.due = m.job.Contest.From-m.shift, m.job.Contest.To-m.shift
	marks := [...]*mark{&m.from, &m.to, &m.contestFrom, &m.contestTo}
	for _, k := range marks {
		k.taken, k.at, k.links = k.due <= begin, begin, make([]int64, m.streams)
	}
	m.series = append(make([]reading, 0, seriesLength+1), reading{at: begin})

	timer := time.NewTimer(never)
	defer timer.Stop()
	for tick, over := begin+period, false; !over; {
		next := tick
		for _, k := range marks {
			if !k.taken {
				next = min(next, k.due)
			}
		}
		timer.Reset(next - m.now())
		select {
		case <-timer.C:
		case <-done:
			over = true
		case <-m.ctx.Done():
			over = true
		}
		now := m.now()
		over = over || now >= m.to.due
		r := m.read(now, m.from.taken && (now >= tick || over))
		for _, k := range marks {
			if !k.taken && (now >= k.due || over) {
				k.taken, k.reading = true, r
				for i, l := range m.joined() {
					k.links[i] = l.bytes.Load()
				}
			}
		}
		if now >= tick || over {
			period = m.append(r, period)
			tick = now + period - (now-begin)%period
		}
	}
}

// read takes a reading, and if asked adds each link's round trip to those measured.
func (m *meter) read(now time.Duration, sample bool) reading {
	r, links := reading{at: now}, m.joined()
	for _, l := range links {
		r.bytes += l.bytes.Load()
		r.messages += l.messages.Load()
		if m.sender {
			info := l.state()
			r.retransmits += info.Retransmits
			r.cwnd += info.Cwnd
			r.rtt += info.RTT / time.Duration(len(links))
			if sample && info.RTT > 0 {
				m.rtts.add(info.RTT)
			}
		}
	}
	return r
}

// append adds a reading to the series, and returns the period from now on.
func (m *meter) append(r reading, period time.Duration) time.Duration {
	if last := len(m.series) - 1; last > 0 && r.at-m.series[last].at < period/2 {
		m.series = m.series[:last] // a rate over so short a time is noise
	}
	if m.series = append(m.series, r); len(m.series) <= seriesLength {
		return period
	}
	for i := range seriesLength/2 + 1 {
		m.series[i] = m.series[2*i]
	}
	m.series = m.series[:seriesLength/2+1]
	return 2 * period
}

// span is the time over which the measurement's counts were gathered. With no
// warm-up, a stream whose first packet was held up has had its whole duration.
func (m *meter) span() time.Duration {
	if m.flow.Warmup == 0 {
		return max(m.to.at-m.from.at, m.flow.Duration)
	}
	return m.to.at - m.from.at
}

// perSecond is 0 where nothing happened, even in no time.
func perSecond(count int64, span time.Duration) float64 {
	if count == 0 || span <= 0 {
		return 0
	}
	return float64(count) / span.Seconds()
}

// result is what this end knows of the stream.
func (m *meter) result() measure.Result {
	r := measure.Result{Values: map[measure.Metric]float64{}}
	if m.sender {
		r.Values[measure.Retransmits] = float64(m.to.retransmits - m.from.retransmits)
		if m.rtts.count > 0 {
			r.Values[measure.RTTP50] = m.rtts.quantile(500)
		}
		r.Series = []measure.Series{
			m.plot(measure.Cwnd, func(_, b reading) float64 { return float64(b.cwnd) }),
			m.plot(measure.RTT, func(_, b reading) float64 { return round(b.rtt.Seconds(), 4) }),
			m.plot(measure.Retransmits, func(a, b reading) float64 { return float64(b.retransmits - a.retransmits) }),
		}
		return r
	}
	if m.flow.Duration > 0 {
		r.Values[measure.Throughput] = 8 * perSecond(m.to.bytes-m.from.bytes, m.span())
		if m.protocol == measure.UDP {
			r.Values[measure.Packets] = perSecond(m.to.messages-m.from.messages, m.span())
		}
	}
	r.Series = []measure.Series{m.plot(measure.Throughput, func(a, b reading) float64 {
		return round(8*perSecond(b.bytes-a.bytes, b.at-a.at), 4)
	})}
	if m.job.Contest.To > m.job.Contest.From {
		for i, bytes := range m.contestTo.links {
			r.Contest = append(r.Contest, 8*perSecond(bytes-m.contestFrom.links[i], m.contestTo.at-m.contestFrom.at))
		}
	}
	return r
}

// plot makes a series of a value of each interval.
func (m *meter) plot(metric measure.Metric, value func(start, end reading) float64) measure.Series {
	s := measure.Series{Metric: metric}
	for i, end := range m.series[1:] {
		s.Times = append(s.Times, float64((end.at+m.shift).Round(100*time.Microsecond))/1e9)
		s.Values = append(s.Values, value(m.series[i], end))
	}
	return s
}

package endpoint

import (
	"errors"
	"sync"
	"time"

	"runexp/remote/endpoint/sock"
	"runexp/remote/measure"
)

// schedule says when one connection's exchanges are due, and which of them count.
type schedule struct {
	flow     *measure.Flow
	warm     time.Duration // exchanges due from here on count
	end      time.Duration
	due      time.Duration // of the latest exchange
	counting bool          // whether that one counts

	from           time.Duration // where the rate's period begins
	counted, tardy int64
}

// newSchedule waits until every connection has made its cold exchange, so that
// all are measured over the same time. Fixed schedules are spread over the
// interval, so that they do not make bursts.
func (s *session) newSchedule(connection int, t *timings) schedule {
	t.cold.tick()
	select {
	case <-t.cold.zero:
	case <-s.ctx.Done():
	}
	t.once.Do(func() { t.begin = s.now() })
	p := schedule{flow: &s.flow, warm: t.begin + s.flow.Warmup, end: never}
	p.due = t.begin - s.flow.Interval/time.Duration(s.streams)*time.Duration(connection)
	if s.flow.Duration > 0 {
		p.end = p.warm + s.flow.Duration
	}
	return p
}

// next plans another exchange, if there is to be one. The time is that at
// which the one before has ended.
func (p *schedule) next(now time.Duration) bool {
	last, due := now, now+p.flow.Idle
	if p.flow.Interval > 0 {
		last, due = p.due, p.due+p.flow.Interval
	}
	// A schedule that has fallen behind gets a little time to catch up, lest a
	// stall at the end hide the requests that it delayed.
	if due > p.end || now > p.end+p.flow.Duration/10 || p.flow.Count > 0 && p.counted == p.flow.Count {
		return false
	}
	p.due, p.counting = due, due > p.warm || p.flow.Warmup == 0
	if p.counting {
		if p.counted == 0 {
			p.from = last
			if p.flow.Interval > 0 { // before that, other connections' exchanges do not count
				p.from = max(last, p.warm)
			}
		}
		p.counted++
		if p.flow.Interval > 0 && now-due > p.flow.Interval {
			p.tardy++
		}
	}
	return true
}

// punctually waits like await, but spins through the last moments: a timer's
// lateness would be taken for the peer's. Many streams cannot all spin.
func (s *session) punctually(event sock.Event, until time.Duration) (came int16, err error) {
	if s.streams > 1 || s.flow.Interval == 0 || s.flow.Type == measure.Ping {
		return s.await(event, until)
	}
	for left := until - s.now(); came == 0 && err == nil && left > 0; left = until - s.now() {
		came, err = s.await(event, until-200*time.Microsecond-left/128) // Linux allows itself 0.5% of slack
	}
	return came, err
}

// timings gathers the exchanges of all a flow's connections.
type timings struct {
	histogram

	cold  *countdown // ticks when a connection is ready
	once  sync.Once
	begin time.Duration

	mu           sync.Mutex
	begun, tardy int64
	from, to     time.Duration // the period of the exchanges that count
}

func (s *session) newTimings() *timings { return &timings{cold: newCountdown(s.streams), from: never} }

// close accounts for a connection whose last exchange ended at the given time.
func (t *timings) close(p *schedule, now time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.begun += p.counted
	t.tardy += p.tardy
	if p.counted > 0 {
		t.from, t.to = min(t.from, p.from), max(t.to, now)
	}
}

// exchange makes one, and returns the span that is its latency. It is given the
// time of the call, which saves a reading of the clock.
type exchange func(now time.Duration) (began, ended time.Duration, err error)

// repeat times one connection's exchanges, one after the other.
func (s *session) repeat(connection int, t *timings, do exchange) error {
	p := s.newSchedule(connection, t)
	now := s.now()
	for p.next(now) {
		if s.stopped.Load() {
			return errOver
		}
		if p.due > now {
			if _, err := s.punctually(nothing, p.due); err != nil {
				return err
			}
			now = s.now()
		}
		began, ended, err := do(now)
		if err != nil {
			return err
		}
		if s.flow.Interval > 0 {
			began = p.due
		}
		if now = ended; p.counting {
			t.add(ended - began)
		}
	}
	t.close(&p, now)
	return nil
}

// outcome turns the timings into the flow's metrics.
func (s *session) outcome(t *timings) (measure.Outcome, error) {
	if t.begun == 0 {
		return measure.Outcome{}, errors.New("no exchange began within the duration, after the warm-up")
	}
	all := map[measure.Metric]float64{measure.Transactions: perSecond(t.count, t.to-t.from)}
	if s.protocol == measure.UDP {
		all[measure.Loss] = float64(t.begun-t.count) / float64(t.begun)
	}
	if t.count > 0 {
		set := func(value float64, metrics ...measure.Metric) {
			for _, m := range metrics {
				all[m] = value
			}
		}
		set(t.min.Seconds(), measure.LatencyMin, measure.RTTMin)
		set(t.mean(), measure.LatencyMean, measure.RTTMean)
		set(t.quantile(500), measure.LatencyP50, measure.RTTP50)
		set(t.quantile(900), measure.LatencyP90)
		set(t.quantile(990), measure.LatencyP99, measure.RTTP99)
		set(t.quantile(999), measure.LatencyP999)
		set(t.max.Seconds(), measure.LatencyMax, measure.RTTMax)
	}
	r := measure.Result{Values: map[measure.Metric]float64{}, Histogram: t.export()}
	for _, m := range s.flow.Metrics() {
		if value, ok := all[m]; ok {
			r.Values[m] = value
		}
	}
	if t.tardy > t.begun/10 {
		r.Flags = []measure.Flag{measure.BehindSchedule}
	}
	return measure.Outcome{Result: r, Tally: measure.Tally{SentMessages: t.begun, ReceivedMessages: t.count}}, nil
}

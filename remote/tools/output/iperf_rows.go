package output

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"runexp/remote/measure"
)

var (
	rowStart = compile(`\[ *\*?(?:\d+|SUM)\](?:\[..-.\])? *\d+[.,]\d+ *-`)
	rowAside = compile(`out-of-order|PDF|"server_output_text"`)
	rowWhole = compile(`^\[ *(\*?)(\d+|SUM)\](?:\[([RT]X-[CS])\])? *(\d+\.\d+) *- *(\d+\.(\d+)) +sec +(\d+\.?\d*) +([KMGT]?)Bytes +(\d+\.?\d*) +([KMGT]?)(bits|Bytes)/sec(.*)`)
	rowEnd   = compile(`^(?:[\d./]+ *)*(?:(?:[mu]s|\d+K/[\d()]+|[KMGT]?(?:Bytes|bits)(?:/sec)?|sender|receiver|\(omitted\)|\([\d.e+]+%\))(?: *[\d./]+)* *)+$`)
	rowLoss  = compile(`^ *(?:([\d.]+) +ms +)?(\d+)/ *(\d+) +\(`)
	// Retransmits follow the rate in iperf3, and the writes in `iperf -e`.
	rowRetransmits = compile(`^ *(?:(\d+) +sender|\d+/\d+ +(\d+) +\S+/\S+ us.*)$`)

	csvStart = compile(`^"?\d{14}\b.*\d-\d+\.\d`)
	csvWhole = compile(`^[\d.]+,([^,]*),(\d+),([^,]*),(\d+),(-1|\d+),(\d+\.\d+)-(\d+\.\d+),(\d+),(\d+)(?:,([\d.]+),(\d+),(-?\d+),[^,]+,\d+)?$`)
)

const sumID = "SUM"

// row is one line of figures: an interval or a total, of a stream or of all.
type row struct {
	id          string
	from, to    float64
	bytes, rate float64
	mark        string // iperf3's sender or receiver
	role        string // iperf3's TX-C and the like, with --bidir
	starred     bool   // iperf receives on a stream that it opened, or on a duplex one
	omitted     bool
	hundredths  bool // the times are printed as iperf3 prints them
	udp         bool

	jitter, lost, datagrams float64 // none is known if datagrams is zero
	retransmits             float64 // NaN if not printed

	ports, host string // of a CSV row
	accepted    bool
}

func parseRow(text string) (row, bool) {
	m := rowWhole.find(text)
	if m == nil {
		return row{}, false
	}
	r := row{
		starred: m[1] != "", id: m[2], role: m[3],
		from: number(m[4], 0), to: number(m[5], 0), hundredths: len(m[6]) == 2,
		bytes: scaled(m[7], m[8], "Bytes"), rate: bitRate(m[9], m[10], m[11]), retransmits: math.NaN(),
	}
	tail := m[12]
	r.omitted = strings.HasSuffix(tail, "(omitted)")
	for _, mark := range []string{"sender", "receiver"} {
		if strings.HasSuffix(tail, mark) {
			r.mark = mark
		}
	}
	if m := rowLoss.find(tail); m != nil {
		r.udp = true
		if r.mark != "sender" { // whose row always shows no loss
			r.jitter, r.lost, r.datagrams = number(m[1], milli), number(m[2], 0), number(m[3], 0)
		}
	} else if m := rowRetransmits.find(tail); m != nil {
		r.retransmits = number(m[1]+m[2], 0)
	}
	return r, true
}

// parseCSVRow reads a row of `iperf -y C`, also as a spreadsheet saves it.
func parseCSVRow(text string) (row, bool) {
	cells := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(`,;" `, r) })
	m := csvWhole.find(strings.Join(cells, ","))
	if m == nil {
		return row{}, false
	}
	r := row{
		id: strings.Replace(m[5], "-1", sumID, 1), from: number(m[6], 0), to: number(m[7], 0),
		bytes: number(m[8], 0), rate: number(m[9], 0), udp: m[10] != "", retransmits: math.NaN(),
		ports: min(m[2], m[4]) + " " + max(m[2], m[4]), host: m[3], accepted: whole(m[2]) == iperfPort,
	}
	if r.accepted {
		r.host = m[1]
	}
	if whole(m[12]) > 0 { // a sender prints -1
		r.jitter, r.lost, r.datagrams = number(m[10], milli), number(m[11], 0), number(m[12], 0)
	}
	// Nothing follows the rate, so only the other columns show that it is whole.
	span := r.to - r.from
	return r, r.bytes == 0 || math.Abs(8*r.bytes/r.rate-span) < 0.11+span/10
}

// column names the rows that tell of one stream as one end saw it.
type column struct {
	id       string
	back     bool // the data flows from the server
	received bool
	marked   bool // iperf3's summary
}

// history is what a column has held so far.
type history struct {
	total     row     // the last row that starts at zero
	totals    int     // how many did
	lastStart float64 // of the intervals
}

// column places a row by whose figure it is, and by the way its data flowed.
func (t *table) column(r row) column {
	c := column{id: r.id, marked: r.mark != ""}
	l := t.links[r.id]
	switch {
	case c.marked:
		c.received = r.mark == "receiver"
		c.back = r.role == "RX-C" || r.role == "TX-S"
	case t.Flow.Tool == measure.Iperf3:
		c.received = t.Server // an interval, or an old summary
	case r.id == sumID && len(t.order) > 0:
		last := t.order[len(t.order)-1]
		c.back, c.received = last.back, last.received
	default:
		incoming := r.starred || !l.duplex && l.accepted != l.reversed
		if r.ports != "" {
			incoming = t.Server
		}
		c.back = incoming != t.Server
		c.received = incoming || r.datagrams > 0 // a UDP client repeats the server's report
	}
	return c
}

// endedBefore reports whether the row opens another test, though no banner or
// "connected" line has said so.
func (t *table) endedBefore(r row) bool {
	h := t.columns[t.column(r)]
	switch {
	case r.mark != "":
		return h != nil
	case t.Flow.Tool == measure.Iperf3:
		return t.summary
	case r.ports != "" && r.id != sumID && len(t.links) > 0 && cmp.Or(t.links[r.id].ports, r.ports) != r.ports:
		return true
	case h == nil:
		return len(t.links) == 0 && len(t.order) > 0 && t.prose
	}
	// A second row from zero is the total of a test with one interval, unless
	// the rows were picked out of several tests.
	alone := h.lastStart == 0 && (t.prose || len(t.links) == 0)
	return h.totals > 1 || r.from == 0 && alone
}

func (t *table) add(r row) {
	if r.ports != "" && r.id != sumID {
		if len(t.links) == 0 {
			t.Flow.Tool, t.Server, t.Host = measure.Iperf, r.accepted, r.host
		}
		t.links[r.id] = link{ports: r.ports}
	}
	if r.mark != "" {
		t.Flow.Tool, t.summary = measure.Iperf3, true
	}
	if r.udp {
		t.Flow.Protocol, t.oldSummary = measure.UDP, t.ruled && r.from == 0
	}
	c := t.column(r)
	h := t.columns[c]
	if h == nil {
		h = &history{}
		t.columns[c], t.order = h, append(t.order, c)
	}
	if r.from == 0 {
		h.total, h.totals = r, h.totals+1
	} else {
		h.lastStart = r.from
	}
	t.prose = false
}

// conclude turns the rows into the test's result.
func (t *table) conclude() {
	named := t.Flow.Tool != ""
	t.Flow.Type, t.Flow.Tool = measure.Stream, cmp.Or(t.Flow.Tool, measure.Iperf)
	t.options.stateIperf(&t.Flow)
	t.Flow.Protocol = cmp.Or(t.Flow.Protocol, measure.TCP)
	if t.Err != nil {
		return
	}
	if len(t.order) == 0 || t.Flow.Tool == measure.Iperf3 && !t.summary && !t.oldSummary {
		t.Err = errNoTotal
		return
	}
	if h := t.columns[t.order[0]]; !named && h.total.hundredths && h.lastStart == 0 {
		t.Err = errors.New("a lone row may be one of iperf3's intervals, and no total")
		return
	}
	var forth, back bool
	for _, c := range t.order {
		forth, back = forth || !c.back, back || c.back
	}
	if forth && back {
		t.Back = &measure.Result{Values: map[measure.Metric]float64{}}
		t.refuse(t.direction(true, t.Back))
	}
	t.Flow.Reverse = t.Flow.Reverse || !forth
	t.refuse(t.direction(!forth, &t.Result))
	if asked := t.Flow.Duration.Seconds(); t.Elapsed < 0.9*asked-0.1 {
		t.refuse(fmt.Errorf("the test was to last %g s, but its rows end after %g s", asked, t.Elapsed))
	}
}

var errNoTotal = errors.New("the test has no total: it was cut off, or the text is")

// totals gives the total of each stream at one end, and their sum if that is
// printed.
func (t *table) totals(back, received bool) (streams []row, sum *row, err error) {
	for _, c := range t.order {
		if c.back != back || c.received != received || c.marked != t.summary {
			continue
		}
		h := t.columns[c]
		whole := h.totals > 0 && (h.lastStart == 0 || h.lastStart < h.total.to || h.totals > 1 && h.lastStart == h.total.to)
		switch {
		case c.id != sumID && !whole:
			return nil, nil, errNoTotal
		case c.id != sumID:
			streams = append(streams, h.total)
		case whole && (t.Back == nil || c.marked): // iperf adds up both directions
			sum = &h.total
		}
	}
	return streams, sum, nil
}

// direction fills in the result of the data that flowed one way.
func (t *table) direction(back bool, result *measure.Result) error {
	sent, sentSum, sentErr := t.totals(back, false)
	rows, sum, err := t.totals(back, true)
	if err != nil {
		return err
	}
	if t.summary && t.Server && t.Back == nil && add(rows, sum).bytes == 0 && add(sent, sentSum).bytes > 0 {
		rows, sum, t.Flow.Reverse = nil, nil, true // a server prints zeros for the far end
	}
	if len(rows) == 0 && sum == nil {
		rows, sum, err = sent, sentSum, sentErr
		result.Flags = []measure.Flag{measure.SenderSide}
	}
	total := add(rows, sum)
	switch {
	case err != nil || len(rows) == 0 && sum == nil:
		return errNoTotal
	case sum == nil && (len(rows) < len(sent) || t.Back == nil && len(rows) < len(t.links)):
		return errors.New("some of the test's streams have no total")
	case t.summary && !t.Server && !t.finished && total.bytes == 0:
		return errors.New("the receiver's total is zero, as it is when iperf3 is cut off")
	case total.bytes == 0 && total.lost < total.datagrams:
		return errors.New("the total is a placeholder: datagrams arrived, but it counts no bytes")
	}

	result.Values[measure.Throughput] = total.rate
	if total.datagrams > 0 {
		datagramValues(result.Values, total.lost, total.datagrams, total.to, total.jitter)
	}
	if n := add(sent, sentSum).retransmits; !math.IsNaN(n) && (len(sent) > 0 || sentSum != nil) {
		result.Values[measure.Retransmits] = n
	}
	t.Flow.Streams, t.Elapsed, t.Streams = len(rows), total.to, nil
	for _, r := range rows {
		t.Streams = append(t.Streams, r.bytes)
	}
	return nil
}

// add makes one row of the streams' totals. A printed sum gives the rate.
func add(streams []row, sum *row) (total row) {
	if len(streams) == 0 && sum != nil {
		return *sum
	}
	for _, r := range streams {
		total.to = max(total.to, r.to)
		total.bytes += r.bytes
		total.rate += r.rate
		total.retransmits += r.retransmits
		total.lost += r.lost
		total.datagrams += r.datagrams
		total.jitter += r.jitter / float64(len(streams))
	}
	if sum != nil {
		total.rate = sum.rate
	}
	return total
}

// datagramValues adds what the receiver of a UDP stream counted. A jitter that
// was not printed is NaN.
func datagramValues(values map[measure.Metric]float64, lost, datagrams, seconds, jitter float64) {
	values[measure.Loss] = lost / datagrams
	if seconds > 0 {
		values[measure.Packets] = (datagrams - lost) / seconds
	}
	if !math.IsNaN(jitter) {
		values[measure.Jitter] = jitter
	}
}

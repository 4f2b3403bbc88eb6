package output

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"runexp/remote/measure"
)

// The lines of iperf's and iperf3's text. Their tables look alike, so one
// reader takes both and tells them apart by what stands round the rows.
var (
	iperfClient  = compile(`^Client connecting to (\S+), (TCP|UDP) port`)
	iperfServer  = compile(`^Server listening on (?:(TCP|UDP) port )?(\d+)`)
	iperf3Start  = compile(`^(?:Connecting to host (\S+),|Accepted connection from \S+) port \d+`)
	iperf3Cue    = compile(`^(?:(?:- ){5}|\[ *ID\].* (?:Bitrate|Retr))`)
	iperfWindow  = compile(`^(?:TCP window|UDP buffer) size: +([\d.]+) ([KMG]?)Byte(?: \(WARNING: requested +([\d.]+) ([KMG]?)Byte\))?$`)
	iperfLength  = compile(`^Sending (\d+) byte datagrams`)
	iperfCC      = compile(`^TCP congestion control set to ([a-z0-9_]+)`)
	iperfLink    = compile(`^\[ *\*?(\d+)\] local ([^ %]+)\S* port (\d+) connected (with|to) (\S+) port (\d+)(.*)`)
	iperfOwn     = compile(`^(?:\[|-+$|Reverse mode|Starting Test|Test Complete|Cookie:|TCP MSS:)`)
	iperfOpening = compile(`^(?:(?:tcp |listener )?(?:connect|bind) failed: |iperf3: (?:parameter error|error - (?:unable to (?:connect to server|start listener)|the server is busy)))`)
	iperfTrouble = compile(`^(?:(?:tcp |udp )?(?:read|write2?|recv|send)\w* failed: |ERROR: .*(?:-Z|--reverse|IPG)|Attempt to set '|\[ *\d+\] WARNING: did not receive ack|iperf3: (?:error|interrupt|the \w+ has))`)
)

// iperfPort is where iperf listens unless told otherwise.
const iperfPort = 5001

// link is what a "connected" line says of one stream.
type link struct {
	accepted, reversed, duplex bool
	ports                      string // in CSV, which has no such line
}

// table gathers the lines of one test.
type table struct {
	Test
	options  Options
	banner   bool // a client's, or iperf3's first line of a test
	finished bool // iperf3 said "Done"
	prose    bool // other text has come since the last row
	links    map[string]link
	columns  map[column]*history
	order    []column

	ruled      bool // iperf3 has drawn its dashed line
	summary    bool // it has rows marked sender or receiver
	oldSummary bool // it has a UDP total from before 3.2, which bears no mark
}

// serverBanner is what an iperf server says once for all its tests.
type serverBanner struct {
	port int
	flow measure.Flow
}

type iperfReader struct {
	lines  []line
	at     int
	tests  []Test
	table  *table
	server serverBanner
}

func readIperfTables(lines []line) []Test {
	r := &iperfReader{lines: lines}
	for ; r.at < len(lines); r.at++ {
		if text := lines[r.at].text; text != "" && !r.heading(text) && !r.row(text) {
			r.other(text)
		}
	}
	r.close()
	return r.tests
}

// open returns the current table, and starts one if there is none.
func (r *iperfReader) open() *table {
	if r.table == nil {
		t := &table{Test: begin(r.lines[r.at], ""), links: map[string]link{}, columns: map[column]*history{}}
		t.Flow.Tool, t.options = commandAbove(r.lines, r.at, measure.Iperf, measure.Iperf3)
		r.table = t
	}
	return r.table
}

// fresh is like open, but first closes a table that already has rows.
func (r *iperfReader) fresh() *table {
	if r.table != nil && len(r.table.order) > 0 {
		r.close()
	}
	return r.open()
}

func (r *iperfReader) close() {
	t := r.table
	r.table = nil
	if t == nil || t.Err == nil && len(t.order) == 0 && len(t.links) == 0 {
		return
	}
	t.conclude()
	r.tests = append(r.tests, t.Test)
}

// heading takes the lines that stand above the rows.
func (r *iperfReader) heading(text string) bool {
	if m := iperfServer.find(text); m != nil {
		r.close()
		r.server = serverBanner{port: whole(m[2]), flow: measure.Flow{Protocol: measure.Protocol(strings.ToLower(m[1]))}}
	} else if m := iperfClient.find(text); m != nil {
		t := r.start(measure.Iperf)
		t.Flow.Protocol, t.Host = measure.Protocol(strings.ToLower(m[2])), cmp.Or(t.Host, m[1])
	} else if m := iperf3Start.find(text); m != nil {
		t := r.start(measure.Iperf3)
		t.Host, t.Server = m[1], m[1] == ""
	} else if m := iperfWindow.find(text); m != nil {
		if m[3] != "" { // what was asked for, which Linux doubles
			m = m[2:]
		}
		r.stated().Window = size(scaled(m[1], m[2], "Bytes"))
	} else if m := iperfLength.find(text); m != nil {
		r.stated().Message = measure.Size(whole(m[1]))
	} else if m := iperfCC.find(text); m != nil {
		r.stated().Congestion = m[1]
	} else if m := iperfLink.find(text); m != nil {
		r.connected(m)
	} else {
		return false
	}
	return true
}

// start takes a test's banner, which iperf may print after a "connected" line.
func (r *iperfReader) start(tool measure.Tool) *table {
	if r.table != nil && r.table.banner {
		r.close()
	}
	t := r.fresh()
	t.banner, t.Flow.Tool = true, tool
	return t
}

// stated is the flow that the last banner describes.
func (r *iperfReader) stated() *measure.Flow {
	if r.table != nil && r.table.banner {
		return &r.table.Flow
	}
	return &r.server.flow
}

func (r *iperfReader) connected(m []string) {
	id, local, localPort, remote, remotePort := m[1], m[2], whole(m[3]), m[5], whole(m[6])
	if localPort == 0 { // iperf goes on after a failed connection
		return
	}
	t := r.table
	if !r.linksLate(id) {
		t = r.fresh()
	}
	t.Flow.Tool = measure.Iperf
	if m[4] == "to" {
		t.Flow.Tool = measure.Iperf3
	}
	l := link{
		accepted: localPort == r.server.port || !t.banner && localPort == iperfPort || t.Server && t.banner,
		reversed: strings.Contains(m[7], "(reverse)"),
		duplex:   strings.Contains(m[7], "(full-duplex)"),
	}
	host, port := remote, localPort
	if l.accepted {
		host, port = local, remotePort
	}
	if len(t.links) == 0 {
		t.Server, t.Host, t.Port = l.accepted, host, port
		if l.accepted {
			t.Flow.Protocol, t.Flow.Window, t.Flow.Congestion = r.server.flow.Protocol, r.server.flow.Window, r.server.flow.Congestion
		}
	}
	t.Port = min(t.Port, port)
	t.links[id] = l
}

// linksLate reports whether a stream's "connected" line has come after the
// test's first rows, as it can from an iperf client whose test is very short.
func (r *iperfReader) linksLate(id string) bool {
	t := r.table
	if t == nil || !t.banner || t.prose || t.Flow.Tool != measure.Iperf || r.lines[r.at-1].text == "" {
		return false
	}
	_, linked := t.links[id]
	return !linked && slices.ContainsFunc(t.order, func(c column) bool { return c.id == id })
}

// other takes complaints, and notes what else a line says of the test.
func (r *iperfReader) other(text string) {
	tool := measure.Iperf
	if strings.HasPrefix(text, "iperf3") {
		tool = measure.Iperf3
	}
	switch t := r.table; {
	case iperfOpening.in(text):
		r.tests = append(r.tests, refusal(r.lines[r.at], tool))
	case iperfTrouble.in(text):
		t = r.open()
		t.Flow.Tool = tool
		t.refuse(errors.New(text))
	case iperf3Cue.in(text):
		if t != nil && t.summary && text[0] == '[' {
			r.close()
		}
		t = r.open()
		t.Flow.Tool, t.ruled = measure.Iperf3, t.ruled || text[0] == '-'
	case strings.HasPrefix(text, "[ ID]"):
		r.open()
	case t == nil:
	case text == "iperf Done.":
		t.finished = true
		r.close()
	case strings.HasPrefix(text, "Reverse mode"):
		t.Flow.Reverse = true
	case strings.Contains(text, "iperf") && commandLine.in(text):
		r.close()
	case !iperfOwn.in(text):
		t.prose = true
	}
}

// row takes a line of figures.
func (r *iperfReader) row(text string) bool {
	var (
		row row
		ok  bool
	)
	switch {
	case rowStart.in(text) && !rowAside.in(text):
		// A mailer wraps a row that is too long for it.
		if next := below(r.lines, r.at); rowEnd.in(next) {
			text += " " + next
			defer func() { r.at++ }()
		}
		row, ok = parseRow(text)
	case csvStart.in(text):
		row, ok = parseCSVRow(text)
	default:
		return false
	}
	if !ok {
		r.open().refuse(fmt.Errorf("the row on line %d is cut short or changed", r.lines[r.at].number))
		return true
	}
	if row.omitted {
		return true
	}
	if t := r.table; t != nil && t.endedBefore(row) {
		r.close()
	}
	r.open().add(row)
	return true
}

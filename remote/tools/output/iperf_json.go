package output

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"runexp/remote/measure"
)

// document is the part of iperf3's JSON that matters here.
type document struct {
	Error string
	Start struct {
		Version   string
		Connected []struct {
			LocalHost  string `json:"local_host"`
			LocalPort  int    `json:"local_port"`
			RemoteHost string `json:"remote_host"`
			RemotePort int    `json:"remote_port"`
		}
		Accepted *struct{} `json:"accepted_connection"`
		Window   float64   `json:"sock_bufsize"`
		Rate     float64   `json:"target_bitrate"`
		Test     struct {
			Protocol                                string
			Streams                                 int `json:"num_streams"`
			Blksize, Omit, Duration, Bytes, Reverse float64
		} `json:"test_start"`
	}
	Intervals []struct {
		Streams []struct {
			RTT     float64 // microseconds, known only to the sender
			Omitted bool
		}
	}
	End struct {
		Streams          []struct{ Receiver *jsonTotal }
		Sum              *jsonTotal // of UDP: the sender's rate with the receiver's loss
		Sent             *jsonTotal `json:"sum_sent"`
		Received         *jsonTotal `json:"sum_received"`
		SentBack         *jsonTotal `json:"sum_sent_bidir_reverse"`
		ReceivedBack     *jsonTotal `json:"sum_received_bidir_reverse"`
		SenderCongestion string     `json:"sender_tcp_congestion"`
	}
}

type jsonTotal struct {
	Bytes, Seconds, Packets float64
	Rate                    *float64 `json:"bits_per_second"`
	Retransmits             *float64
	Lost                    float64 `json:"lost_packets"`
	Jitter                  float64 `json:"jitter_ms"`
}

var (
	// A document that follows a key is the server's, inside the client's.
	documentStart = compile(`(" *: *)?\{ *"(?:start|end)" *: *\{`)
	notANumber    = compile(`(" *: *)-?(?i:nan|inf(?:inity)?)\b`)
	iperf3Version = compile(`^iperf \d[\d.+]*`)
)

func readIperfJSON(lines []line) []Test {
	// Spaces join the lines, which mends a string that a mailer has wrapped.
	var joined strings.Builder
	offsets := make([]int, len(lines))
	for i, l := range lines {
		offsets[i] = joined.Len()
		joined.WriteString(l.text)
		joined.WriteByte(' ')
	}
	text := joined.String()
	if !strings.Contains(text, `"start"`) {
		return nil
	}
	starts := slices.DeleteFunc(documentStart().FindAllStringSubmatchIndex(text, -1), func(m []int) bool { return m[2] >= 0 })

	var tests []Test
	for i, m := range starts {
		end := len(text)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		after, _ := slices.BinarySearch(offsets, m[0]+1)
		t := begin(lines[after-1], measure.Iperf3)
		var d document
		valid := notANumber().ReplaceAllString(text[m[0]:end], "${1}null")
		if err := json.NewDecoder(strings.NewReader(valid)).Decode(&d); err != nil {
			t.Err = fmt.Errorf("the JSON is cut short or changed: %w", err)
		} else {
			_, options := commandAbove(lines, after-1, measure.Iperf3)
			options.stateIperf(&t.Flow)
			t.Err = d.fill(&t)
		}
		tests = append(tests, t)
	}
	return tests
}

func (d *document) fill(t *Test) error {
	if d.Error != "" { // which may stand beside totals
		return errors.New("iperf3: " + d.Error)
	}
	d.state(t)
	if t.Flow.Protocol != measure.TCP && t.Flow.Protocol != measure.UDP {
		return errors.New("the JSON tells of no TCP or UDP test")
	}
	end, server := d.End, t.Server
	// A server knows only its own side, and prints zeros for the other.
	sent, received := cmp.Or(end.Sent, end.Sum), end.Received
	if server && t.Flow.Reverse {
		received = nil
	}
	if server && !t.Flow.Reverse {
		sent, received = nil, cmp.Or(received, end.Sum)
	}
	total, err := fillResult(&t.Result, sent, received)
	if err != nil {
		return err
	}
	t.Elapsed = total.Seconds
	if end.ReceivedBack != nil {
		t.Back = &measure.Result{Values: map[measure.Metric]float64{}}
		if server {
			end.ReceivedBack = nil
		}
		_, err := fillResult(t.Back, end.SentBack, end.ReceivedBack)
		return err
	}

	for _, s := range end.Streams {
		if s.Receiver != nil && received != nil {
			t.Streams = append(t.Streams, s.Receiver.Bytes)
		}
	}
	var rtts []float64
	for _, interval := range d.Intervals {
		for _, s := range interval.Streams {
			if s.RTT > 0 && !s.Omitted {
				rtts = append(rtts, s.RTT/1e6)
			}
		}
	}
	if len(rtts) > 0 {
		t.Result.Values[measure.RTTP50] = percentile(rtts, 0.5)
	}
	return nil
}

// state notes what the document says of the test's settings.
func (d *document) state(t *Test) {
	f, test := &t.Flow, d.Start.Test
	t.Server = d.Start.Accepted != nil
	f.Type, f.Protocol = measure.Stream, measure.Protocol(strings.ToLower(test.Protocol))
	f.Streams, f.Reverse = max(test.Streams, 0), test.Reverse != 0
	f.Message, f.Bytes = size(test.Blksize), size(test.Bytes)
	f.Warmup, f.Duration = duration(test.Omit), duration(test.Duration)
	f.Window = cmp.Or(size(d.Start.Window), f.Window)
	f.Rate = cmp.Or(measure.Rate(size(d.Start.Rate)), f.Rate)
	if m := algorithm.find(d.End.SenderCongestion); m != nil {
		f.Congestion = m[1]
	}
	if m := iperf3Version.find(d.Start.Version); m != nil {
		t.Result.Version = m[0]
	}
	for _, c := range d.Start.Connected {
		host, port := c.RemoteHost, c.LocalPort
		if t.Server {
			host, port = c.LocalHost, c.RemotePort
		}
		t.Host, t.Port = host, min(cmp.Or(t.Port, port), port)
	}
}

// fillResult takes one direction's figures from the receiver's total, or else
// from the sender's, and returns the one that it used.
func fillResult(result *measure.Result, sent, received *jsonTotal) (*jsonTotal, error) {
	total := received
	if total == nil {
		total, result.Flags = sent, []measure.Flag{measure.SenderSide}
	}
	if total == nil || total.Rate == nil || total.Bytes == 0 && total.Lost < total.Packets {
		return nil, errNoTotal
	}
	result.Values[measure.Throughput] = *total.Rate
	if sent != nil && sent.Retransmits != nil && *sent.Retransmits >= 0 {
		result.Values[measure.Retransmits] = *sent.Retransmits
	}
	// Only a receiver knows the jitter, so a total without it has no loss either.
	if total.Packets > 0 && (total == received || total.Jitter > 0) {
		datagramValues(result.Values, total.Lost, total.Packets, total.Seconds, total.Jitter/1e3)
	}
	return total, nil
}

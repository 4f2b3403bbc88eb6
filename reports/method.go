package reports

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"runexp/engine/record"
	"runexp/remote/measure"
	"runexp/reports/analysis"
	"runexp/reports/conditions"
	"runexp/reports/document"
	"runexp/reports/words"
)

var typeNames = map[measure.Type]string{
	measure.Stream: "stream", measure.RR: "requests and replies", measure.Connect: "connections",
	measure.Ctxsw: "context switches", measure.Ping: "pings", measure.Command: "command",
}

// describe says what each of a test's flows did, and over what path.
func (r *Report) describe(t *analysis.Test) document.Document {
	var list document.List
	var commands document.Document
	for _, cells := range group(t.Cells, dimension{index: flowIndex}) {
		subject := words.Flow(cells[0])
		if text := describeFlow(&r.conditions.Flows, subject); text != "" {
			list.Items = append(list.Items, document.Item{Lead: cmp.Or(cells[0].Flow.Name, "Traffic"), Text: text})
		}
		for _, name := range []string{"serve", "run"} {
			for _, command := range r.conditions.Flows.Values(conditions.Key{Subject: subject, Name: name}) {
				commands = append(commands, document.Code(command))
			}
		}
	}
	var path []string
	for _, k := range r.conditions.Path.Keys {
		if text := r.conditions.Path.Text(k); k.Subject == t.Name && text != conditions.None {
			path = append(path, k.Name+" "+text)
		}
	}
	if len(path) > 0 {
		list.Items = append(list.Items, document.Item{Lead: "Emulated path", Text: strings.Join(path, "; ") + "."})
	}
	return append(document.Document{list}, commands...)
}

func describeFlow(flows *conditions.List, subject string) string {
	of := func(name string) string { return flows.Text(conditions.Key{Subject: subject, Name: name}) }
	var kinds []string
	for _, name := range flows.Values(conditions.Key{Subject: subject, Name: "type"}) {
		kinds = append(kinds, cmp.Or(typeNames[measure.Type(name)], name))
	}
	if len(kinds) == 0 {
		return ""
	}
	protocols := strings.NewReplacer("tcp", "TCP", "udp", "UDP", "rpc", "RPC", "unix", "Unix socket").Replace(of("protocol"))
	route := words.After(" from ", of("from")) + words.After(" to ", of("to"))
	if of("to") == "" || of("to") == of("from") {
		route = words.After(" on ", of("from"))
	}
	parts := []string{words.List(kinds, "or") + words.After(" over ", protocols) + route}
	for _, k := range flows.Keys {
		plain := k.Name == "tool" && of(k.Name) == string(measure.Builtin) || k.Name == "streams" && of(k.Name) == "1"
		if k.Subject == subject && !plain && !slices.Contains([]string{"type", "protocol", "from", "to", "run", "serve"}, k.Name) {
			parts = append(parts, k.Name+" "+of(k.Name))
		}
	}
	return strings.Join(parts, "; ") + "."
}

func (r *Report) method() document.Document {
	c := r.conditions
	body := document.Document{document.Paragraph(r.procedure()), document.Paragraph(r.statistics())}
	if r.e.Manifest.Origin != record.Imported {
		body = append(body, document.Paragraph(r.testbed()))
	}
	settings := document.Table{Caption: "Settings, as read back from the hosts.",
		Columns: []document.Column{{Heading: "host"}, {Heading: "setting"}, {Heading: "before", Kind: document.Prose}, {Heading: "in the runs", Kind: document.Prose}}}
	for _, k := range c.Settings.Keys {
		settings.Rows = append(settings.Rows, []string{k.Subject, k.Name, c.Was.Text(k), c.Settings.Text(k)})
	}
	sockets := document.Table{Caption: "Sockets and tools, as they reported themselves.",
		Columns: []document.Column{{Heading: "test"}, {Heading: "property"}, {Heading: "value", Kind: document.Prose}}}
	for _, k := range c.Sockets.Keys {
		sockets.Rows = append(sockets.Rows, []string{k.Subject, k.Name, c.Sockets.Text(k)})
	}
	for i, t := range []document.Table{hostTable(&c.Hosts), settings, sockets} {
		if len(t.Rows) > 0 {
			body = append(body, r.named(t, []string{"hosts", "settings", "sockets"}[i]))
		}
	}
	return append(body, r.repetition()...)
}

func (r *Report) procedure() string {
	m, d := r.e.Manifest, r.e.Design
	if m.Origin == record.Imported {
		return fmt.Sprintf("runexp %s read these results from what other tools had printed. It knows nothing of the hosts, their settings or the order of the runs.", m.Version)
	}
	rounds := words.Count(d.Repeats.Min, "round")
	if d.Repeats.Adaptive() {
		made := 0
		for _, run := range r.e.Runs {
			made = max(made, run.Repeat)
		}
		rounds = words.Count(made, "round")
	}
	text := fmt.Sprintf("runexp %s ran every cell (a test at one combination of levels) once a round, for %s, each freshly shuffled with seed %d.", m.Version, rounds, m.Seed)
	if r.e.Booted() {
		text = fmt.Sprintf("runexp %s booted each combination of boot settings%s %s, in shuffled order. In each boot it ran every cell (a test at one combination of levels) once a round, for %s, each freshly shuffled. The seed was %d.",
			m.Version, strings.TrimSuffix(words.After(" (", words.List(d.BootFactors, "and")+")"), " ()"), words.Count(d.Boots, "time"), rounds, m.Seed)
	}
	if rule := d.Repeats; rule.Adaptive() {
		text += fmt.Sprintf(" A pilot of %s set that number, up to %d, by Stein's two-stage rule for intervals of ±%s; the headline metrics have Stein's intervals.",
			words.Count(rule.Min, "round"), rule.Max, words.Exact(rule.Within, measure.Ratio))
	}
	if n := len(m.Testbeds); n > 1 {
		text += fmt.Sprintf(" Whole rounds were shared out among %d testbeds.", n)
	}
	text += " It began at " + m.Started.UTC().Format("2006-01-02 15:04") + " UTC."
	if git := m.Git; git != nil {
		text += fmt.Sprintf(" The spec is that of commit %.12s", git.Commit)
		if git.Modified {
			text += ", with changes"
		}
		text += "."
	}
	return text
}

func (r *Report) statistics() string {
	unit := "One run is one observation"
	if r.e.Booted() {
		unit = "The mean of one boot's runs is one observation"
	}
	text := fmt.Sprintf("%s, and none is dropped. Means have %s t intervals.", unit, confidence(r.e))
	if len(r.e.Comparisons) > 0 {
		text += fmt.Sprintf(" A ratio is of geometric means, with Welch's interval and test on the logarithms; where a value is not positive, the difference is tested. "+
			"The p-values are adjusted by Holm's method within each metric. Two cells are the same if the interval lies within %s of no change.", tolerance(r.e))
	}
	return text
}

func (r *Report) testbed() string {
	if r.emulated() {
		return "The path was emulated: the hosts were network namespaces of one machine, with its kernel's own TCP, joined by a link that runexp made packet by packet. " +
			"No network card or cable took part."
	}
	var trips []string
	for _, bed := range r.e.Manifest.Testbeds {
		for _, t := range bed.Trips {
			trips = append(trips, fmt.Sprintf("%s from %s to %s", words.Exact(t.RTT.Seconds(), measure.Seconds), t.From, t.To))
		}
	}
	if len(trips) == 0 {
		return "The hosts were real, not the lab's."
	}
	return "The hosts were real, not the lab's. Before any setting, the median round trip was " + words.List(trips, "and") + "."
}

// hostTable gives each host a column, which hosts that are alike share.
func hostTable(hosts *conditions.List) document.Table {
	t := document.Table{Caption: "Hosts, before any setting. Their sysctls are in " + record.ManifestFile + ".", Columns: []document.Column{{Heading: "host"}}}
	names := hosts.Names()
	var columns [][]string
	for _, role := range hosts.Subjects() {
		column := make([]string, len(names))
		for i, name := range names {
			column[i] = hosts.Text(conditions.Key{Subject: role, Name: name})
		}
		if i := slices.IndexFunc(columns, func(c []string) bool { return slices.Equal(c, column) }); i >= 0 {
			t.Columns[1+i].Heading += ", " + role
			continue
		}
		columns, t.Columns = append(columns, column), append(t.Columns, document.Column{Heading: role, Kind: document.Prose})
	}
	for i, name := range names {
		row := []string{name}
		for _, column := range columns {
			row = append(row, column[i])
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// repetition gives the commands that repeat the experiment.
func (r *Report) repetition() document.Document {
	m := r.e.Manifest
	if m.Origin == record.Imported {
		return nil
	}
	text, hosts := "To run it again and compare, type in this folder:", ""
	for _, role := range r.e.Design.Roles {
		if !r.emulated() {
			text = "To run it again and compare, type in this folder, with your own SSH destinations (or local) for DEST:"
			hosts += " --host " + quote(role+"=DEST")
		}
	}
	if r.e.Booted() {
		hosts += " --allow-reboot"
	}
	flags := ""
	for _, set := range m.Overrides.Set {
		flags += " --set " + quote(set)
	}
	if m.Overrides.Repeats > 0 {
		flags += fmt.Sprintf(" --repeats %d", m.Overrides.Repeats)
	}
	if m.Overrides.Hosts != "" {
		flags += " --hosts FILE"
	}
	body := document.Document{document.Paragraph(text), document.Code("runexp reproduce ." + hosts)}
	if flags != "" {
		body = append(body, document.Paragraph("That takes over what the command line changed in "+record.SpecFile+":"), document.Code(flags[1:]))
	}
	return body
}

var shellWord = regexp.MustCompile(`^[\w=,.:/%+@-]+$`)

func quote(word string) string {
	if shellWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

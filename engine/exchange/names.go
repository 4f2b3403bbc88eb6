package exchange

import (
	"cmp"
	"encoding/json"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"runexp/engine/design"
	"runexp/engine/spec"
)

// hostNames finds the hosts' names and addresses where a user has written them
// again, in a shell command or a description, from which they reach the record
// and the reports.
type hostNames struct{ pattern *regexp.Regexp }

// distinctive matches a name that cannot be an ordinary word or a number.
var distinctive = regexp.MustCompile(`^\pL.*[\d.@-]|\..*\.|:.*:|@`)

func newHostNames(secrets []spec.Secret, d design.Design) hostNames {
	// A host may be named after its role, or a level after its host.
	d.Title, d.Description = "", ""
	structure, _ := json.Marshal(d) // it was read from JSON
	var patterns []string
	for _, s := range secrets {
		host := hostOf(s.Value)
		if address, err := netip.ParseAddr(host); err == nil && address.IsLoopback() {
			continue
		}
		for _, name := range []string{s.Value, host} {
			if distinctive.MatchString(name) && (!slices.Contains(d.Roles, name) && !strings.Contains(string(structure), `"`+name+`"`) || strings.ContainsAny(name, ".:@")) {
				// Markdown and LaTeX may put a backslash before punctuation.
				patterns = append(patterns, punctuation.ReplaceAllString(name, `\\?\$0`))
			}
		}
	}
	if patterns == nil {
		return hostNames{}
	}
	slices.SortFunc(patterns, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return hostNames{regexp.MustCompile(`(?i)(\\[nt]|\b)(?:` + strings.Join(patterns, "|") + `)\b`)}
}

var punctuation = regexp.MustCompile(`[[:punct:]]`)

// hostOf takes the host out of a destination such as ssh://user@host:22.
func hostOf(destination string) string {
	if u, err := url.Parse(destination); err == nil && u.Scheme == "ssh" {
		return u.Hostname()
	}
	host, _, _ := strings.Cut(destination[strings.LastIndex(destination, "@")+1:], "%")
	return strings.Trim(host, "[]")
}

// scrub replaces the names in a text, and leaves other data alone.
func (h hostNames) scrub(data []byte) (public []byte, found bool) {
	if h.pattern == nil || !utf8.Valid(data) || !h.pattern.Match(data) {
		return data, false
	}
	return h.pattern.ReplaceAll(data, []byte("${1}"+spec.Withheld)), true
}

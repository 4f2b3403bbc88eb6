package exchange

import (
	"encoding/json"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"runexp/engine/record"
	"runexp/engine/spec"
)

// hostNames finds the hosts' names and addresses where a user has written them
// again, in a shell command or a description, from which they reach the record
// and the reports.
type hostNames struct{ pattern *regexp.Regexp }

var (
	qualified   = regexp.MustCompile(`^\pL.*\.|\..*\.|:.*:|@`) // a domain name, an address, or user@host
	numbered    = regexp.MustCompile(`^\pL.*[\d-]`)            // such as node7, which is no ordinary word
	punctuation = regexp.MustCompile(`[[:punct:]]`)
)

func newHostNames(secrets []spec.Secret, f *record.Folder) hostNames {
	public := vocabulary(f)
	var anywhere, inURLs []string
	for _, s := range secrets {
		host := hostOf(s.Value)
		if address, err := netip.ParseAddr(host); err == nil && address.IsLoopback() || host == "localhost" || host == "" {
			continue
		}
		for _, name := range []string{s.Value, host} {
			// Markdown and LaTeX may put a backslash before punctuation.
			pattern := punctuation.ReplaceAllString(name, `\\?\$0`)
			switch {
			case qualified.MatchString(name):
				anywhere = append(anywhere, pattern)
			case strings.Contains(public, strconv.Quote(name)):
			case numbered.MatchString(name):
				anywhere = append(anywhere, pattern)
			default:
				inURLs = append(inURLs, pattern)
			}
		}
	}
	if anywhere == nil && inURLs == nil {
		return hostNames{}
	}
	return hostNames{regexp.MustCompile(`(?i)(?:(\\[nt]|\b)` + anyOf(anywhere) + `|(//|@)` + anyOf(inURLs) + `)\b`)}
}

// anyOf matches the longest of the patterns that fits, or nothing if there are none.
func anyOf(patterns []string) string {
	slices.SortFunc(patterns, func(a, b string) int { return len(b) - len(a) })
	return "(?:" + strings.Join(append(patterns, `[^\s\S]`), "|") + ")"
}

// vocabulary holds, in quotes, the names that the results need. A host may be
// called after its role, its architecture or the tool that it serves.
func vocabulary(f *record.Folder) string {
	m := f.Manifest
	m.Design.Title, m.Design.Description = "", ""
	words := map[string]bool{}
	for _, run := range f.Runs {
		for _, flow := range run.Flows {
			for _, word := range []string{flow.Name, string(flow.Tool), string(flow.Family), flow.Congestion} {
				words[word] = true
			}
		}
	}
	text, _ := json.Marshal([]any{m, words}) // all of it was read from JSON
	return string(text)
}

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
	return h.pattern.ReplaceAll(data, []byte("${1}${2}"+spec.Withheld)), true
}

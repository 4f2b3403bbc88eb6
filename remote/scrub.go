package remote

import (
	"cmp"
	"maps"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
)

var (
	// Candidates only: netip has the last word.
	addressLike = regexp.MustCompile(`[0-9]+(?:\.[0-9]+){3}|(?:\b[0-9A-Fa-f]{1,4}|:)(?::[0-9A-Fa-f]*)*:(?:[0-9]+(?:\.[0-9]+){3}|[0-9A-Fa-f]+)`)
	pathLike    = regexp.MustCompile(`(^|[^\pL\pN_.])(/[^\s"':,/]+)((?:/[^\s"':,/]+)*)(/[^\s"':,/]+)`)
	systemDirs  = []string{"/bin", "/boot", "/dev", "/etc", "/proc", "/sbin", "/sys"}
)

// Scrub takes host names, addresses, user names and paths out of a text, so
// that it can go into a record that others will see.
func (f *Fleet) Scrub(text string) string {
	standIns := map[string]string{}
	hide := func(secret, standIn string) {
		if _, isRole := f.roles[secret]; !isRole && len(secret) > 1 && secret != "root" && secret != "local" {
			standIns[secret] = cmp.Or(standIns[secret], standIn)
		}
	}
	hide(os.Getenv("USER"), "USER")
	for _, r := range f.options.Roles {
		role := f.roles[r.Name]
		for _, variable := range role.login.Env {
			if name, value, _ := strings.Cut(variable, "="); name == "USER" || name == "LOGNAME" {
				hide(value, "USER")
			}
		}
		for _, a := range role.site.Addresses {
			hide(a.Listen.String(), r.Name)
			hide(a.Dial.String(), r.Name)
		}
		for _, secret := range append([]string{r.SSH, r.Address}, role.secrets...) {
			hide(secret, r.Name)
		}
		hide(shortName(role.hostname), r.Name)
	}
	own, _ := os.Hostname()
	hide(own, "controller")
	hide(shortName(own), "controller")
	return scrub(text, standIns)
}

// shortName is a host's name without its domain, as `hostname -s` prints it.
func shortName(host string) string {
	short, _, _ := strings.Cut(host, ".")
	return short
}

func scrub(text string, standIns map[string]string) string {
	text = pathLike.ReplaceAllStringFunc(text, func(match string) string {
		part := pathLike.FindStringSubmatch(match)
		if slices.Contains(systemDirs, part[2]) {
			return match
		}
		return part[1] + "..." + part[4]
	})
	text = addressLike.ReplaceAllStringFunc(text, func(match string) string {
		if a, err := netip.ParseAddr(match); err != nil || a.IsLoopback() || a.IsUnspecified() {
			return match
		}
		return cmp.Or(standIns[match], "ADDRESS")
	})
	// The longest first, so that a short name does not break up a full one.
	secrets := slices.SortedFunc(maps.Keys(standIns), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	for _, secret := range secrets {
		word := regexp.MustCompile(`(?i)(^|[^\pL\pN_])` + regexp.QuoteMeta(secret) + `\b`)
		text = word.ReplaceAllString(text, "${1}"+standIns[secret])
	}
	return text
}

package spec

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"runexp/remote/testbed"
)

// Secret is one ssh or address value of a spec or a hosts file.
type Secret struct {
	Role  string // empty under a key that only holds anchors
	Key   string // ssh or address
	Value string
}

// String names the value without telling it.
func (s Secret) String() string { return strings.TrimPrefix(s.Role+": "+s.Key, ": ") }

// Withheld stands where a private value stood.
const Withheld = "withheld"

var commentedSecret = regexp.MustCompile(`(\b(?:ssh|address)["']?[ \t]*:[ \t]+|--host[ =]+\w+=)[^\s,}]+`)

// Withhold drops the ssh and address keys from a spec or a hosts file, but for
// `ssh: local`, and names each key that it dropped. A text that has none, even
// in its comments, comes back as it is.
func Withhold(text []byte) (public []byte, withheld []string, err error) {
	public, secrets, err := Redact(text)
	for _, s := range secrets {
		if !slices.Contains(withheld, s.String()) {
			withheld = append(withheld, s.String())
		}
	}
	return public, withheld, err
}

// Redact is [Withhold], but gives the values too.
func Redact(text []byte) ([]byte, []Secret, error) {
	var ps problems
	if blank(text) {
		return commentedSecret.ReplaceAll(text, []byte("${1}"+Withheld)), nil, nil
	}
	// Building the tree proves that its aliases are few enough to follow.
	if ps.tree("the text", text); ps.err() != nil {
		return nil, nil, ps.err()
	}
	_, document := ps.parse("", text)
	w := redactor{private: map[*yaml.Node]bool{}, hosts: map[*yaml.Node]bool{}}
	w.root(document.Content[0])
	if w.edit(document, map[*yaml.Node]bool{}); len(w.secrets) == 0 && !w.commented {
		return text, nil, nil
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(document); err != nil {
		return nil, nil, fmt.Errorf("rewriting without ssh and address: %w", err)
	}
	return out.Bytes(), w.secrets, nil
}

// redactor works on the library's nodes, which keep comments and anchors.
type redactor struct {
	secrets   []Secret
	names     []*regexp.Regexp    // the secrets as words, to be found in comments
	hosts     map[*yaml.Node]bool // the mappings that hold a host's keys
	private   map[*yaml.Node]bool // the scalars that hold a secret
	commented bool                // a comment held one
}

func target(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// eachPair visits a mapping's pairs with all that it merges, even those that it overrides.
func eachPair(n *yaml.Node, visit func(in *yaml.Node, key string, value *yaml.Node)) {
	n = target(n)
	for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		switch key, value := target(n.Content[i]).Value, target(n.Content[i+1]); {
		case key != "<<":
			visit(n, key, value)
		case value.Kind == yaml.SequenceNode:
			for _, merged := range value.Content {
				eachPair(merged, visit)
			}
		default:
			eachPair(value, visit)
		}
	}
}

func (w *redactor) root(root *yaml.Node) {
	bare := true // a hosts file may list its roles without `hosts:` above them
	eachPair(root, func(_ *yaml.Node, key string, _ *yaml.Node) { bare = bare && key != "hosts" && key != "tests" })
	eachPair(root, func(_ *yaml.Node, key string, value *yaml.Node) {
		if key == "hosts" {
			eachPair(value, func(_ *yaml.Node, role string, host *yaml.Node) { w.host(role, host) })
		} else if bare && !strings.HasPrefix(key, anchorKey) {
			w.host(key, value)
		}
	})
	eachPair(root, func(_ *yaml.Node, key string, value *yaml.Node) {
		if strings.HasPrefix(key, anchorKey) {
			w.spare(value)
		}
	})
}

// spare finds hosts that are kept for an alias that nothing may be using.
func (w *redactor) spare(n *yaml.Node) {
	if !w.hosts[n] {
		w.host("", n)
	}
	for _, child := range n.Content {
		w.spare(child)
	}
}

func (w *redactor) host(role string, host *yaml.Node) {
	eachPair(host, func(in *yaml.Node, key string, value *yaml.Node) {
		if isSecret(key, value) {
			if !w.private[value] && value.Value != role && value.Value != "" {
				host := value.Value[strings.LastIndex(value.Value, "@")+1:]
				w.names = append(w.names, regexp.MustCompile(`\b(`+regexp.QuoteMeta(value.Value)+`|`+regexp.QuoteMeta(cmp.Or(host, value.Value))+`)\b`))
			}
			w.hosts[in], w.private[value] = true, true
			w.secrets = append(w.secrets, Secret{role, key, value.Value})
		}
	})
}

func isSecret(key string, value *yaml.Node) bool {
	return value.Kind == yaml.ScalarNode && (key == "address" || key == "ssh" && value.Value != testbed.Local)
}

// edit drops the secrets below n, and steers the encoder round the styles
// that it does not write back faithfully.
func (w *redactor) edit(n *yaml.Node, kept map[*yaml.Node]bool) {
	for _, comment := range []*string{&n.HeadComment, &n.LineComment, &n.FootComment} {
		public := commentedSecret.ReplaceAllString(*comment, "${1}"+Withheld)
		for _, name := range w.names {
			public = name.ReplaceAllString(public, Withheld)
		}
		w.commented, *comment = w.commented || public != *comment, public
	}
	if n.Kind == yaml.AliasNode && !kept[n.Alias] { // its anchor went with a secret
		*n = yaml.Node{Kind: yaml.ScalarNode, Value: n.Alias.Value}
		if n.Value != "ssh" && n.Value != "address" {
			n.Value = Withheld
		}
	}
	kept[n] = true
	switch {
	case w.private[n]:
		n.Value, n.Tag, n.Style = Withheld, "", 0
	case n.Kind != yaml.ScalarNode:
	case n.ShortTag() == "!!merge":
		n.Tag = ""
	case n.ShortTag() == "!!null" && n.Value == "":
		n.Value = "null"
	case n.Style&(yaml.FoldedStyle|yaml.LiteralStyle) != 0 || strings.Contains(n.Value, "\n"):
		if n.Style = yaml.LiteralStyle; strings.TrimLeft(n.Value, " \t\n") != n.Value {
			n.Style = yaml.DoubleQuotedStyle
		}
	}
	for i := len(n.Content) - 2; w.hosts[n] && i >= 0; i -= 2 {
		if isSecret(target(n.Content[i]).Value, target(n.Content[i+1])) {
			n.Content = slices.Delete(n.Content, i, i+2)
		}
	}
	for _, child := range n.Content {
		w.edit(child, kept)
	}
}

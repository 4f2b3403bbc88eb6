// Package figure draws a report's figures as SVG and PDF. Series differ in
// dash and symbol as well as in colour, so that they stay apart in grey. The
// same [Figure] always gives the same bytes.
package figure

import (
	"math"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"runexp/reports/document"
)

// Figure is one or more plots that share their axes and their legend.
type Figure struct {
	X, Y   Axis
	Key    string   // what the legend's entries are levels of
	Legend []string // by [Series.Style]; at most [Styles]
	Facets []Facet
}

// Facet is one plot of a figure.
type Facet struct {
	Title  string
	Series []Series
}

// Series is a line, some marks, or both, in one style.
type Series struct {
	Style int
	Line  []Point
	Marks []Mark
	// Joined connects the marks' means.
	Joined bool
}

// Point is a place in the axes' units.
type Point struct{ X, Y float64 }

// Mark is a mean with its interval (NaN if it has none), and the values behind it.
type Mark struct {
	X, Mean, Low, High float64
	Values             []float64
}

const (
	margin   = 6 // points round the figure
	fontSize = 10
)

// size is that of a paper's column, enlarged by a third, for a single plot,
// and that of its whole width for several.
func (f Figure) size() (width, height vg.Length, tiles draw.Tiles) {
	tiles = draw.Tiles{Cols: 1, PadX: 12, PadY: 12, PadTop: margin, PadBottom: margin, PadLeft: margin, PadRight: 2 * margin}
	width, height = 4.6*vg.Inch, 2.9*vg.Inch
	if n := len(f.Facets); n > 1 {
		tiles.Cols, width, height = 3, 7*vg.Inch, 2.3*vg.Inch
		if n == 2 || n == 4 {
			tiles.Cols = 2
		}
	}
	tiles.Rows = (len(f.Facets) + tiles.Cols - 1) / tiles.Cols
	return width, height*vg.Length(tiles.Rows) + f.legend(width).height(), tiles
}

func (f Figure) draw(c draw.Canvas) {
	width, _, tiles := f.size()
	c.SetColor(white)
	c.Fill(c.Path())
	key := f.legend(width)
	key.draw(c)
	c.Max.Y -= key.height()

	x, y := f.extents()
	plots := make([][]*plot.Plot, tiles.Rows)
	for row := range plots {
		plots[row] = make([]*plot.Plot, tiles.Cols)
	}
	for i, facet := range f.Facets {
		p := plot.New()
		p.Title.Text, p.Title.TextStyle.Font, p.Title.Padding = clip(facet.Title, 120/tiles.Cols), sans, 4
		f.X.apply(&p.X, x)
		f.Y.apply(&p.Y, y)
		makeRoom(&p.X, width/vg.Length(tiles.Cols)-60)
		if i%tiles.Cols > 0 {
			p.Y.Label.Text = ""
		}
		grid := plotter.NewGrid()
		grid.Vertical.Color, grid.Horizontal.Color = nil, faint
		p.Add(grid, painter{facet})
		plots[i/tiles.Cols][i%tiles.Cols] = p
	}
	places := plot.Align(plots, tiles, c)
	for i := range f.Facets {
		plots[i/tiles.Cols][i%tiles.Cols].Draw(places[i/tiles.Cols][i%tiles.Cols])
	}
}

// extents is what the axes must span. An interval may stretch the vertical
// axis a little; beyond that it is cut off, and does not squash the values.
func (f Figure) extents() (x, y extent) {
	x, y = nothing, nothing
	intervals := nothing
	for _, facet := range f.Facets {
		for _, s := range facet.Series {
			for _, p := range s.Line {
				x.add(p.X)
				y.add(p.Y)
			}
			for _, m := range s.Marks {
				x.add(m.X)
				y.add(m.Values...)
				intervals.add(m.Low, m.High)
			}
		}
	}
	const stretch = 1.5
	if intervals != nothing {
		y.add(min(intervals.high, max(y.high*stretch, y.high/stretch)), max(intervals.low, min(y.low*stretch, y.low/stretch)))
	}
	return x, y
}

type extent struct{ low, high float64 }

var nothing = extent{low: math.Inf(1), high: math.Inf(-1)}

func (e *extent) add(values ...float64) {
	for _, v := range values {
		if !math.IsNaN(v) {
			e.low, e.high = min(e.low, v), max(e.high, v)
		}
	}
}

// clip makes text one line of at most limit characters.
func clip(text string, limit int) string {
	line := []rune(document.Line(text))
	if len(line) > limit {
		return string(line[:limit/2]) + "…" + string(line[len(line)-(limit-1)/2:])
	}
	return string(line)
}

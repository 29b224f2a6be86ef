package report

// document is a report before it has a form. HTML and Markdown are two renderings of it, so they cannot disagree.
type document struct {
	// Badge is the verdict in a word, and Tone one of good, bad and unsure.
	Title, Badge, Tone string
	Lead               []string
	Sections           []part
}

// part is a titled section. It shows those of its contents that are set, in this order.
type part struct {
	Title      string
	Paragraphs []string
	Plot       *plot
	Panels     []panel
	Table      *table
	Items      []item
	// Folded marks reference material, which the page shows on request.
	Folded bool
}

func (p part) empty() bool {
	return len(p.Paragraphs)+len(p.Panels)+len(p.Items) == 0 && p.Plot == nil && p.Table == nil
}

func (d *document) add(parts ...part) {
	for _, p := range parts {
		if !p.empty() {
			d.Sections = append(d.Sections, p)
		}
	}
}

// item is one entry of a list: a label, a sentence, and perhaps something to copy.
type item struct{ Label, Text, Code string }

type table struct {
	Header []string
	Rows   [][]string
}

// tableOf returns nil where there are no rows.
func tableOf[T any](header []string, items []T, row func(T) []string) *table {
	if len(items) == 0 {
		return nil
	}
	t := &table{Header: header}
	for _, item := range items {
		t.Rows = append(t.Rows, row(item))
	}
	return t
}

func itemsOf[T any](list []T, to func(T) item) []item {
	var items []item
	for _, entry := range list {
		items = append(items, to(entry))
	}
	return items
}

// panel is a small plot of one replica.
type panel struct {
	Title, Note string
	Blamed      bool
	Plot        *plot
}

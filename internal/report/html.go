package report

import (
	_ "embed"
	"html/template"
	"io"
	"sync"
)

//go:embed report.html
var pageSource string

// pageTemplate is parsed on first use, so that other commands do not pay for it.
var pageTemplate = sync.OnceValue(func() *template.Template { return template.Must(template.New("page").Parse(pageSource)) })

// writeHTML writes one file that runs no script and fetches nothing.
func writeHTML(w io.Writer, d document) error { return pageTemplate().Execute(w, d) }

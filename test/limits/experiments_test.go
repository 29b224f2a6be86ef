//go:build soak && linux

package limits

import (
	"net/http"
	"testing"
)

func TestLoadsAndResults(t *testing.T) {
	t.Parallel()
	replay := "replay " + serve(t, func(*http.Request) input {
		t.Error("a load past its limit was sent")
		return text("{}")
	})
	const request = `{"at":1,"promptTokens":1,"outputTokens":1}` + "\n"
	trace := replay + " --trace /dev/stdin"
	try(t, map[string]trial{
		"requests by rate":  {args: replay + " --rate 10000 --duration 1000s", want: "over the limit of 1000000"},
		"requests in trace": {args: trace, input: repeat(request, 10*1_000_000*len(request)), want: "more than 1000000 entries"},
		"classes by flag":   {args: replay + numbered(" --class c%d:rate=1", 10*8).String(), want: "1 to 8 classes"},
		"classes in trace":  {args: trace, input: numbered(`{"at":1,"promptTokens":1,"outputTokens":1,"class":"c%d"}`+"\n", 10*8), want: "more than 8 classes"},
		"length of trace":   {args: trace, input: text(request + `{"at":864001,"promptTokens":1,"outputTokens":1}`), want: "over the limit of 24h"},
		"line of trace":     {args: trace, input: repeat(" ", 10*mib), want: "longer than 1 MiB"},
		"golden cases":      {args: replay + " --rate 1 --golden /dev/stdin", input: numbered(`{"prompt":"%d","equals":"a"}`+"\n", 10*10_000), want: "more than 10000 entries"},
		"result file":       {args: "compare /dev/stdin", input: repeat("{}\n", 10*512*mib), memory: 3 * gib / 2, want: "larger than 512 MiB"},
	})
}

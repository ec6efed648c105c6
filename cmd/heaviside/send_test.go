package main

import (
	"io"
	"strings"
	"testing"
)

func TestSendDryRunAndItsFlags(t *testing.T) {
	for args, want := range map[string]string{
		"reviews --field text=Opinion --field Product=item --stars-out-of 10": `"productId":"p","score":"8","stars":4,"text":"a\u009b[2J"}`,
		"reviews --field opinion":             "write ROLE=NAME",
		"reviews --field colour=red":          "write ROLE=NAME",
		"reviews --field id=a --field id=b":   "gives id twice",
		"reviews --stars-out-of 0":            "above 0",
		"reviews --text --field text=opinion": "--field has no effect with --text",
		"words --field text=opinion":          "--field has no effect except with reviews",
		"words":                               `a\u009b[2J,p,8`,
		"json":                                "2 of 2 lines were refused",
	} {
		var out strings.Builder
		cmd := sendCommand()
		cmd.SetArgs(append(strings.Fields(args), "--dry-run"))
		cmd.SetIn(strings.NewReader("opinion,item,score\na\u009b[2J,p,8\n"))
		cmd.SetOut(&out)
		cmd.SetErr(io.Discard)
		cmd.SilenceUsage = true
		if err := cmd.Execute(); err != nil {
			out.WriteString(err.Error())
		}
		if !strings.Contains(out.String(), want) {
			t.Errorf("send %s gives %s, want %s", args, &out, want)
		}
	}
}

package text

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"heaviside/internal/loglimit"
	"heaviside/test/testenv"
)

func TestTheLogIsBounded(t *testing.T) {
	t.Parallel()
	const flood = 3 * loglimit.Burst
	env := deploy(t)
	server := env.start("plain", "filter", "json")
	env.awaitReady(server)
	lines := func(line string) string { return strings.Repeat(line+"\n", flood) }
	sendFile := func(pipeline, content string) {
		cmd := testenv.Command(t, env.args("send", pipeline)...)
		cmd.Stdin = strings.NewReader(content)
		if err := testenv.StartCommand(t, cmd).Wait(); err != nil {
			t.Fatal(err)
		}
	}
	sendFile("filter", lines("flood"))
	sendFile("json", lines(`{"pinnumber":"not a number"}`))
	server.WaitLog(t, "text=flood")
	sendFile("plain", "x"+strings.Repeat("é", 5000))
	server.WaitLog(t, "text=x"+strings.Repeat("é", maxLoggedBytes/2-1)+"… bytes=10001\n")

	// Each record is either logged or counted. A line may repeat after a rebalance.
	testenv.Eventually(t, func() error {
		log := server.Stderr()
		for kind, line := range map[string]string{"received": "text=flood", `"dead letter"`: `msg="dead letter"`} {
			logged, leftOut := strings.Count(log, line), 0
			for _, report := range regexp.MustCompile(`kind=`+kind+` left_out=(\d+)`).FindAllStringSubmatch(log, -1) {
				count, _ := strconv.Atoi(report[1])
				leftOut += count
			}
			if logged < loglimit.Burst || leftOut == 0 || logged+leftOut < flood {
				return fmt.Errorf("of %d lines of the kind %s, %d were logged and %d counted", flood, kind, logged, leftOut)
			}
		}
		return nil
	})
}

package up

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"

	"heaviside/internal/dsn"
)

// welcomeMessage says what is running, and gives commands to try. It never contains a password or a token.
func (s *stack) welcomeMessage(url string) string {
	var text strings.Builder
	text.WriteString("\nHeaviside is ready. Ctrl-C stops it.\n\n")
	fmt.Fprintf(&text, "  Page     %s/\n", url)
	fmt.Fprintf(&text, "  Rates    %s/currencies\n", url)
	fmt.Fprintf(&text, "  Health   %s/readyz\n", url)
	fmt.Fprintf(&text, "  Metrics  %s/metrics\n", url)
	fmt.Fprintf(&text, "  Kafka    %s\n", s.cfg.Kafka.Brokers)
	if s.privateMySQL != nil {
		client := clientCommand(s.privateMySQL.ClientName())
		fmt.Fprintf(&text, "  MySQL    %s --defaults-file=%s %s\n", client, shellQuote(s.privateMySQL.ClientFile()), dsn.DefaultDatabase)
	}
	if s.folder != nil {
		fmt.Fprintf(&text, "  Data     %s\n", s.folder.Path())
	}
	var authorization string
	if s.cfg.Web.Token != "" {
		authorization = ` -H "Authorization: Bearer $HEAVISIDE_TOKEN"`
	}
	text.WriteString("\nTry:\n\n")
	fmt.Fprintf(&text, "  curl -X POST%s %s/update/EUR/803\n", authorization, url)
	fmt.Fprintf(&text, "  curl %s/currencies\n\n", url)
	return text.String()
}

// clientCommand returns the full path of a MySQL client program, if it can be found.
// The user's shell may not find the bare name, because scripts/run extends PATH only for this process.
func clientCommand(name string) string {
	if path, err := exec.LookPath(name); err == nil {
		return shellQuote(path)
	}
	return name
}

var needsNoQuotes = regexp.MustCompile(`^[\w./-]+$`)

// shellQuote quotes text, if necessary, so that a POSIX shell reads it as one word.
func shellQuote(text string) string {
	if needsNoQuotes.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

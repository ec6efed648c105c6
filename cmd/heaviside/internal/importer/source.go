package importer

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"heaviside/cmd/heaviside/internal/ratefile"
	"heaviside/cmd/heaviside/internal/terminal"
)

// maxNameLength limits the characters of the name under which an import is recorded.
const maxNameLength = 200

// Source is a file, a URL or standard input, with the options for reading it.
type Source struct {
	options ratefile.Options
	// Exactly one of these is set.
	path  string
	url   *url.URL
	stdin io.Reader
}

// version identifies the content that a source had when it was read.
type version struct {
	digest [sha256.Size]byte
	// etag and lastModified are a server's validators, for a conditional request.
	etag, lastModified string
}

var (
	hasScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*://`)
	// mayHaveSecret matches a query or a login in a URL whose scheme is missing or mistyped.
	mayHaveSecret = regexp.MustCompile(`\?.*=|:.*@`)
)

// NewSource returns the source that an argument names: an http or https URL, a path, or "-" for stdin. It reads nothing.
func NewSource(arg string, stdin io.Reader, options ratefile.Options) (*Source, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	// These errors do not quote the argument, which may contain a key.
	switch {
	case arg == "-":
		return &Source{options: options, stdin: stdin}, nil
	case IsURL(arg):
		address, err := url.Parse(arg)
		if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
			return nil, errors.New("the URL to import must have the form https://host/path or http://host/path")
		}
		return &Source{options: options, url: address}, nil
	case mayHaveSecret.MatchString(arg):
		if _, err := os.Stat(arg); err != nil {
			return nil, errors.New("there is no such file to import; if it is a URL, begin it with https://")
		}
	}
	return &Source{options: options, path: arg}, nil
}

// IsURL reports whether a source's name is meant as a URL, and not as a file.
func IsURL(name string) bool { return hasScheme.MatchString(name) }

// Name is what reports and the history call the source. Anyone can read the history,
// so the name leaves out a file's folder, and a URL's login and query.
func (s *Source) Name() string {
	name := "standard input"
	if s.url != nil {
		name = origin(s.url) + s.url.EscapedPath()
	} else if s.path != "" {
		name = filepath.Base(s.path)
	}
	return fmt.Sprintf("%.*s", maxNameLength, terminal.SanitizeLine(name))
}

// Read reads and parses the source's content.
func (s *Source) Read(ctx context.Context) (*ratefile.File, error) {
	file, _, err := s.readIfChanged(ctx, version{})
	return file, err
}

// readIfChanged returns a nil file if the source still has the known version.
func (s *Source) readIfChanged(ctx context.Context, known version) (*ratefile.File, version, error) {
	file, current, err := s.parse(ctx, known)
	if errors.As(err, new(*os.PathError)) && s.path != "" { // It already names the file.
		return nil, known, err
	}
	if err != nil {
		return nil, known, s.withoutSecrets(fmt.Errorf("%s: %w", s.Name(), err))
	}
	if current.digest == known.digest {
		return nil, current, nil
	}
	for i, note := range file.Notes {
		file.Notes[i] = hideSecrets(note, s.url)
	}
	return file, current, nil
}

// parse relies on [ratefile.Read] to limit the size, which therefore counts the bytes after decompression.
func (s *Source) parse(ctx context.Context, known version) (*ratefile.File, version, error) {
	content, current, err := s.open(ctx, known)
	if errors.Is(err, errNotModified) {
		return nil, known, nil
	}
	if err != nil {
		return nil, known, err
	}
	defer content.Close()
	hash := sha256.New()
	file, err := ratefile.Read(io.TeeReader(content, hash), s.options)
	current.digest = [sha256.Size]byte(hash.Sum(nil))
	return file, current, err
}

func (s *Source) open(ctx context.Context, known version) (io.ReadCloser, version, error) {
	switch {
	case s.url != nil:
		return fetch(ctx, s.url, known)
	case s.path != "":
		file, err := os.Open(s.path)
		return file, version{}, err
	default:
		return io.NopCloser(s.stdin), version{}, nil
	}
}

// redactedError has the message of its cause, without the secrets.
type redactedError struct {
	message string
	cause   error
}

func (e redactedError) Error() string { return e.message }
func (e redactedError) Unwrap() error { return e.cause }

func (s *Source) withoutSecrets(err error) error {
	return redactedError{message: hideSecrets(err.Error(), s.url), cause: err}
}

// leastSecretLength separates a key from a value such as EUR, which a message may well have for another reason.
const leastSecretLength = 8

// hideSecrets removes a URL's password and query values from text that may quote a server, since a server may repeat them.
func hideSecrets(text string, address *url.URL) string {
	if address == nil {
		return text
	}
	const hidden = "xxxxx"
	var pairs []string
	hide := func(secret string, leastLength int) {
		if len(secret) >= leastLength {
			pairs = append(pairs, secret, hidden)
		}
	}
	for parameter := range strings.SplitSeq(address.RawQuery, "&") {
		name, value, hasValue := strings.Cut(parameter, "=")
		if !hasValue {
			value = name
		} else if value != "" {
			pairs = append(pairs, parameter, name+"="+hidden)
		}
		hide(value, leastSecretLength)
		decoded, _ := url.QueryUnescape(value) // A malformed value has no decoded form.
		hide(decoded, leastSecretLength)
	}
	password, _ := address.User.Password()
	hide(password, 1)
	hide(address.User.Username(), leastSecretLength)
	return strings.NewReplacer(pairs...).Replace(text)
}

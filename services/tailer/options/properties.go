package options

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	defaultConfigFile = "config.properties"
	// maxFileBytes limits a file of settings or certificates, in case a path names something else by mistake.
	maxFileBytes = 1 << 20
)

// readProperties reads a Java properties file. If path is empty, it reads the default file, which need not exist.
func readProperties(path string) (source, error) {
	isOptional := path == ""
	if isOptional {
		path = defaultConfigFile
	}
	file, err := parseConfigFile(path)
	if isOptional && errors.Is(err, fs.ErrNotExist) {
		return source{}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("config: %w", err)
	}
	return file, nil
}

var columnsLine = regexp.MustCompile(`(?m)^[ \t]*columns[ \t=:]`)

func parseConfigFile(path string) (source, error) {
	content, err := readTextFile(path)
	if err != nil {
		return nil, err
	}
	// As in Java, the last line for a name counts. But to drop a line of column rules would publish those columns.
	if len(columnsLine.FindAllStringIndex(content, 2)) > 1 {
		return nil, fmt.Errorf("%s has two lines for columns; put all the rules in one, with commas between them", path)
	}
	file, err := parseProperties(content, path)
	for name, value := range file {
		if _, known := tailCommand.find(name); known && strings.ContainsRune(value.text, utf8.RuneError) {
			return nil, fmt.Errorf("%s: the value of %s is not UTF-8; save the file as UTF-8", path, withoutSecrets(name))
		}
	}
	return file, err
}

// lineNumberInError finds the line's number in an error from package properties.
var lineNumberInError = regexp.MustCompile(`^properties: Line (\d+)`)

// parseProperties parses the content of the Java properties file at path.
func parseProperties(content, path string) (source, error) {
	// The library does not recognize a continuation line that ends in CRLF.
	content = strings.ReplaceAll(content, "\r\n", "\n")
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes([]byte(content + "\n"))
	if err != nil {
		// The library's error is not passed on, because it can quote a line with a password in it.
		location := path
		if match := lineNumberInError.FindStringSubmatch(err.Error()); match != nil {
			location += ", line " + match[1]
		}
		return nil, fmt.Errorf(`%s: expected name=value; write a backslash as \\`, location)
	}
	file := source{}
	for name, text := range parsed.Map() {
		file[name] = rawValue{text: text, origin: path}
	}
	return file, nil
}

// readTextFile reads a file that is in UTF-8, or in the encoding that its byte-order mark announces.
func readTextFile(path string) (string, error) {
	raw, err := readSmallFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	// NUL characters are a sign of UTF-16 without a byte-order mark.
	if err != nil || bytes.ContainsRune(text, 0) {
		return "", fmt.Errorf("%s is not UTF-8 text; save it as UTF-8", path)
	}
	return string(text), nil
}

// readSmallFile reads a file of settings or certificates.
func readSmallFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(raw) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than %d bytes", path, maxFileBytes)
	}
	return raw, err
}

package text

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"heaviside/internal/kafka"
	"heaviside/internal/web"
)

// MaxMessage is the most that one message may hold, in bytes. At this size every
// output still fits in a Kafka record, though upper case can triple a text.
const MaxMessage = 256 << 10

var errTooLong = fmt.Errorf("the message is over the limit of %d bytes", MaxMessage)

// An inlet is how messages get onto an input topic, over HTTP or from a file.
type inlet struct {
	path  string
	topic string
	// parameter, when set, names the query or form parameter that holds the message. Otherwise the body does.
	parameter string
	// record checks a message and makes its key and value. A key is reported as the message's id.
	record func(message []byte) (kafka.Record, error)
}

// admit applies the rules that hold for every message.
func (in *inlet) admit(message []byte) (kafka.Record, error) {
	if len(message) > MaxMessage {
		return kafka.Record{}, errTooLong
	}
	if err := checkUTF8(message); err != nil {
		return kafka.Record{}, err
	}
	if message = trimBOM(message); len(bytes.TrimSpace(message)) == 0 {
		return kafka.Record{}, errors.New("the text is missing: the message is empty")
	}
	return in.record(message)
}

func trimBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }

func textRecord(message []byte) (kafka.Record, error) { return kafka.Record{Value: message}, nil }

func jsonRecord(message []byte) (kafka.Record, error) {
	_, err := parseObject(message)
	return kafka.Record{Value: message}, err
}

func parseObject(data []byte) (map[string]json.RawMessage, error) {
	var object map[string]json.RawMessage
	err := json.Unmarshal(data, &object)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("malformed JSON at byte %d: %w", syntax.Offset, err)
	}
	if err != nil || object == nil {
		return nil, errors.New("the JSON must be one object, in braces")
	}
	return object, nil
}

// receipt is the answer to a send.
type receipt struct {
	Status string `json:"status"`
	Topic  string `json:"topic"`
	ID     string `json:"id,omitempty"`
}

func (s *Service) route(e *echo.Echo, in *inlet) {
	handler := func(c echo.Context) error {
		message, err := in.read(c.Request())
		if err != nil {
			return err
		}
		record, err := in.admit(message)
		if errors.Is(err, errTooLong) {
			return echo.NewHTTPError(http.StatusRequestEntityTooLarge, err.Error())
		} else if err != nil {
			return echo.NewHTTPError(http.StatusBadRequest, err.Error())
		}
		record.Topic = s.cfg.Names.of(in.topic)
		if err := s.send(c.Request().Context(), record); err != nil {
			return echo.NewHTTPError(http.StatusServiceUnavailable, "Kafka has not acknowledged the message: "+err.Error())
		}
		return c.JSON(http.StatusOK, receipt{"sent", record.Topic, string(record.Key)})
	}
	e.POST(in.path, handler)
	if in.parameter != "" {
		e.GET(in.path, handler, web.Write)
	}
}

// read returns a request's message, or a little more than [MaxMessage] of it.
func (in *inlet) read(r *http.Request) ([]byte, error) {
	if in.parameter == "" {
		body, err := io.ReadAll(io.LimitReader(r.Body, MaxMessage+1))
		if err != nil {
			return nil, echo.NewHTTPError(http.StatusBadRequest, "the body cannot be read: "+err.Error())
		}
		return body, nil
	}
	err := r.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, err
	}
	switch {
	case err != nil:
		return nil, echo.NewHTTPError(http.StatusBadRequest, fmt.Sprintf("%v; percent-encode the message, as %s for %%", err, url.QueryEscape("%")))
	case !r.Form.Has(in.parameter):
		return nil, echo.NewHTTPError(http.StatusBadRequest, fmt.Sprintf("the text is missing: add ?%s=TEXT", in.parameter))
	}
	return []byte(r.Form.Get(in.parameter)), nil
}

// send returns once Kafka has acknowledged the record.
func (s *Service) send(ctx context.Context, record kafka.Record) error {
	s.sending.RLock()
	defer s.sending.RUnlock()
	if s.client == nil {
		return errors.New("the service is not running")
	}
	// A send can come before the steps have created their topics.
	if _, ok := s.created.Load(record.Topic); !ok {
		if _, err := s.client.EnsureTopic(ctx, kafka.Topic{Name: record.Topic}); err != nil {
			return err
		}
		s.created.Store(record.Topic, true)
	}
	return s.client.Send(ctx, record)
}

package text

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/labstack/echo/v4"

	"heaviside/internal/kafka"
	"heaviside/internal/web"
	"heaviside/services/text/review"
)

// sendResponse is the body of the response to a successful send.
type sendResponse struct {
	Status string `json:"status"`
	Topic  string `json:"topic"`
	ID     string `json:"id,omitempty"`
	// judgement is set for a review.
	judgement
}

// addSendRoute adds the route that puts a request's message on an input's topic.
func (s *Service) addSendRoute(e *echo.Echo, in *input) {
	handler := func(c echo.Context) error { return s.handleSend(c, in) }
	e.POST(in.path, handler)
	if in.parameter != "" {
		e.GET(in.path, handler, web.Write) // this GET writes, so it is guarded as a POST is
	}
}

func (s *Service) handleSend(c echo.Context, in *input) error {
	message, err := in.readMessage(c.Request())
	if err != nil {
		return err
	}
	var record kafka.Record
	var judged judgement
	if in == reviewsInput {
		record, judged, err = s.parseReview(message, c.Request().Header.Get("Idempotency-Key"))
	} else {
		record, err = in.parse(message)
	}
	if errors.Is(err, errMessageTooLarge) {
		return echo.NewHTTPError(http.StatusRequestEntityTooLarge, err.Error())
	}
	if err != nil {
		return badRequest(err.Error())
	}
	record.Topic = s.cfg.Names.resolve(in.topic)
	if err := s.send(c.Request().Context(), record); err != nil {
		return echo.NewHTTPError(http.StatusServiceUnavailable, "Kafka has not acknowledged the message: "+err.Error())
	}
	return c.JSON(http.StatusOK, sendResponse{Status: "sent", Topic: record.Topic, ID: string(record.Key), judgement: judged})
}

// parseReview returns a review's record, and the judgement that the pipeline will give it.
func (s *Service) parseReview(message []byte, idempotencyKey string) (kafka.Record, judgement, error) {
	message, err := ValidateMessage(message)
	if err != nil {
		return kafka.Record{}, judgement{}, err
	}
	r, err := review.Parse(message)
	if err != nil {
		return kafka.Record{}, judgement{}, err
	}
	record, err := ReviewRecord(r, r.RequestFingerprint(idempotencyKey))
	return record, judge(s.cfg.BlockList, r.Title, r.Text, r.Stars), err
}

// readMessage returns a request's message. Of a body that is too large it reads only enough for parse to refuse it.
func (in *input) readMessage(request *http.Request) ([]byte, error) {
	if in.parameter == "" {
		body, err := io.ReadAll(io.LimitReader(request.Body, MaxMessage+1))
		if err != nil {
			return nil, badRequest("the body cannot be read: " + err.Error())
		}
		return body, nil
	}
	err := request.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, err
	}
	if err != nil {
		return nil, badRequest(err.Error() + "; percent-encode the message, as %25 for %")
	}
	if !request.Form.Has(in.parameter) {
		return nil, badRequest("the text is missing: add ?" + in.parameter + "=TEXT")
	}
	return []byte(request.Form.Get(in.parameter)), nil
}

// send returns once Kafka has acknowledged the record.
func (s *Service) send(ctx context.Context, record kafka.Record) error {
	s.clientMu.RLock()
	defer s.clientMu.RUnlock()
	if s.client == nil {
		return errors.New("the service is not running")
	}
	// A request can arrive before the steps have created their topics.
	if _, exists := s.existingTopics.Load(record.Topic); !exists {
		if _, err := s.client.EnsureTopic(ctx, kafka.Topic{Name: record.Topic}); err != nil {
			return err
		}
		s.existingTopics.Store(record.Topic, true)
	}
	return s.client.Send(ctx, record)
}

func badRequest(message string) error { return echo.NewHTTPError(http.StatusBadRequest, message) }

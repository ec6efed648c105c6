package registry

import (
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"unicode"

	"github.com/twmb/franz-go/pkg/sr"

	"heaviside/internal/retry"
)

var errBadID = errors.New("the answer has no valid schema id")

// refusal returns the error with which the tailer stops if err is the registry's verdict on a request, and otherwise nil.
func (r *Registry) refusal(server server, schema *Schema, err error) error {
	answer, isAnswer := errors.AsType[*sr.ResponseError](err)
	if !isAnswer || isPassing(answer.StatusCode) {
		return nil
	}
	return retry.Stopf("the schema registry at %s has refused the schema for the subject %s (HTTP %d: %s); %s",
		server.address, schema.subject, answer.StatusCode, r.reason(err), r.remedy(answer))
}

func isPassing(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
}

func (r *Registry) remedy(answer *sr.ResponseError) string {
	name := r.properties.FullName
	switch {
	case answer.StatusCode == http.StatusUnauthorized || answer.StatusCode == http.StatusForbidden:
		return fmt.Sprintf("check %s or %s, and that the account may use the subject", name(userInfoProperty), name(tokenProperty))
	case answer.StatusCode == http.StatusConflict:
		return "it is not compatible with an earlier version, so relax the subject's compatibility level in the registry, " +
			"and start the tailer again, which then sends the rows that it has held back"
	case answer.ErrorCode == sr.ErrSubjectNotFound.Code || answer.ErrorCode == sr.ErrSchemaNotFound.Code:
		return fmt.Sprintf("register the schema, or set %s=true", name(registerProperty))
	case answer.ErrorCode == sr.ErrInvalidSchema.Code:
		return "if a name is at fault, set schema.name.adjustment.mode=avro and field.name.adjustment.mode=avro, " +
			"or for a digit after a dot, the converter's scrub.invalid.names=true"
	case answer.StatusCode == http.StatusUnprocessableEntity:
		return "check the subject's mode and the registry's limits"
	default:
		return "check " + name(urlProperty)
	}
}

// failure returns the error for a server that gave no verdict. It stops the tailer if the cause is in the configuration.
func (r *Registry) failure(server server, schema *Schema, err error) error {
	cause := r.reason(err)
	if answer, isAnswer := errors.AsType[*sr.ResponseError](err); isAnswer {
		cause = fmt.Sprintf("HTTP %d: %s", answer.StatusCode, cause)
	}
	what := fmt.Sprintf("the schema registry at %s gave no id for the subject %s: %s", server.address, schema.subject, cause)
	name := r.properties.FullName
	switch {
	case isType[*tls.CertificateVerificationError](err):
		return retry.Stopf("%s; check the host's name and %s", what, name(sslPrefix+".truststore.location"))
	case isCertificateAlert(err):
		return retry.Stopf("%s; check %s", what, name(sslPrefix+".keystore.location"))
	case errors.Is(err, http.ErrSchemeMismatch), errors.Is(err, errBadID), isType[*json.SyntaxError](err):
		return retry.Stopf("%s; check %s", what, name(urlProperty))
	default:
		return errors.New(what)
	}
}

func isType[E error](err error) bool {
	_, is := errors.AsType[E](err)
	return is
}

// isCertificateAlert reports whether the server has refused our certificate, or the lack of one. crypto/tls exports no type for that.
func isCertificateAlert(err error) bool {
	alert, is := errors.AsType[*net.OpError](err)
	return is && alert.Op == "remote error" && strings.Contains(alert.Err.Error(), "certificate")
}

// reason returns an error's text on one line of limited length. A proxy may have quoted the request's credentials in it.
func (r *Registry) reason(err error) string {
	text := err.Error()
	for _, secret := range r.secrets {
		text = strings.ReplaceAll(text, secret, "[hidden]")
	}
	words := strings.FieldsFunc(text, func(char rune) bool { return unicode.IsSpace(char) || !unicode.IsPrint(char) })
	return fmt.Sprintf("%.1000s", strings.Join(words, " "))
}

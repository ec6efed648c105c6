package kafkaproxy

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// sizeBytes is the length of the size that starts each frame.
	sizeBytes = 4
	// maxFrame is far above any test's request. A client that speaks a text protocol by mistake exceeds it with its first four bytes.
	maxFrame = 1 << 29
)

// ErrNoResponse means that the broker did not get a request, or that its connection broke before it answered.
var ErrNoResponse = errors.New("the broker did not answer")

// Request is a request that a client sent.
type Request struct {
	Kind     kmsg.Key
	Version  int16
	ClientID string
	// TransactionalID is empty for a request that is not part of a transaction.
	TransactionalID string
	// Body is set for Produce, EndTxn, TxnOffsetCommit, OffsetCommit, AddOffsetsToTxn, AddPartitionsToTxn and InitProducerID.
	Body kmsg.Request

	frame []byte
}

// parsedKinds are the kinds of request whose body the proxy decodes.
var parsedKinds = []kmsg.Key{
	kmsg.Produce, kmsg.EndTxn, kmsg.TxnOffsetCommit, kmsg.OffsetCommit, kmsg.AddOffsetsToTxn, kmsg.AddPartitionsToTxn, kmsg.InitProducerID,
}

// readFrame returns one request or response, including its size prefix.
func readFrame(from io.Reader) ([]byte, error) {
	var head [sizeBytes]byte
	if _, err := io.ReadFull(from, head[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(head[:])
	if size > maxFrame {
		return nil, fmt.Errorf("a frame of %d bytes is not Kafka's", size)
	}
	frame := make([]byte, sizeBytes+size)
	copy(frame, head[:])
	if _, err := io.ReadFull(from, frame[sizeBytes:]); err != nil {
		return nil, err
	}
	return frame, nil
}

func parseRequest(frame []byte) (Request, error) {
	header := kbin.Reader{Src: frame[sizeBytes:]}
	request := Request{frame: frame}
	request.Kind = kmsg.Key(header.Int16())
	request.Version = header.Int16()
	header.Int32() // skip the correlation id
	request.ClientID = orEmpty(header.NullableString())
	if !slices.Contains(parsedKinds, request.Kind) {
		return request, header.Complete()
	}
	request.Body = request.Kind.Request()
	request.Body.SetVersion(request.Version)
	if request.Body.IsFlexible() {
		kmsg.SkipTags(&header)
	}
	err := request.Body.ReadFrom(header.Src)
	request.TransactionalID = transactionalID(request.Body)
	return request, err
}

func transactionalID(body kmsg.Request) string {
	switch body := body.(type) {
	case *kmsg.ProduceRequest:
		return orEmpty(body.TransactionID)
	case *kmsg.InitProducerIDRequest:
		return orEmpty(body.TransactionalID)
	case *kmsg.EndTxnRequest:
		return body.TransactionalID
	case *kmsg.TxnOffsetCommitRequest:
		return body.TransactionalID
	case *kmsg.AddOffsetsToTxnRequest:
		return body.TransactionalID
	case *kmsg.AddPartitionsToTxnRequest:
		return body.TransactionalID
	}
	return ""
}

func orEmpty(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}

// expectsResponse is false only for a Produce request with acks=0.
func (r Request) expectsResponse() bool {
	produce, ok := r.Body.(*kmsg.ProduceRequest)
	return !ok || produce.Acks != 0
}

// isWrite reports whether the request adds records or offsets to its transaction.
func (r Request) isWrite() bool { return r.Kind == kmsg.Produce || r.Kind == kmsg.TxnOffsetCommit }

// responseError returns the first error in the broker's response to r. It returns nil for a kind that is not in parsedKinds.
func (r Request) responseError(frame []byte) error {
	if frame == nil {
		return ErrNoResponse
	}
	if r.Body == nil {
		return nil
	}
	header := kbin.Reader{Src: frame[sizeBytes:]}
	header.Int32() // skip the correlation id
	response := r.Body.ResponseKind()
	if response.IsFlexible() {
		kmsg.SkipTags(&header)
	}
	if err := response.ReadFrom(header.Src); err != nil {
		return fmt.Errorf("read the response to %s: %w", r.Kind.Name(), err)
	}
	return kerr.ErrorForCode(firstErrorCode(response))
}

func firstErrorCode(response kmsg.Response) (code int16) {
	switch response := response.(type) {
	case *kmsg.EndTxnResponse:
		code = response.ErrorCode
	case *kmsg.InitProducerIDResponse:
		code = response.ErrorCode
	case *kmsg.AddOffsetsToTxnResponse:
		code = response.ErrorCode
	case *kmsg.ProduceResponse:
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				code = cmp.Or(code, partition.ErrorCode)
			}
		}
	case *kmsg.TxnOffsetCommitResponse:
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				code = cmp.Or(code, partition.ErrorCode)
			}
		}
	case *kmsg.OffsetCommitResponse:
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				code = cmp.Or(code, partition.ErrorCode)
			}
		}
	case *kmsg.AddPartitionsToTxnResponse:
		for _, topic := range response.Topics {
			for _, partition := range topic.Partitions {
				code = cmp.Or(code, partition.ErrorCode)
			}
		}
	}
	return code
}

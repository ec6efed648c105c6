package kafka

import (
	"context"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// StableOffsets returns any group's committed offsets on a topic with so many partitions, with [Oldest] where it has none.
// If an open transaction is committing those offsets, it waits for that to end.
func (c *Client) StableOffsets(ctx context.Context, group, topic string, partitions int) (offsets map[int32]int64, err error) {
	numbers := slices.Sorted(maps.Keys(FromStart(partitions)))
	err = c.query(ctx, "read the offsets of group "+group, func(ctx context.Context) error {
		offsets, err = queryCommitted(ctx, c.queries, group, topic, numbers)
		return err
	})
	return offsets, err
}

// HasMembers reports whether any process is in a consumer group.
func (c *Client) HasMembers(ctx context.Context, group string) (hasMembers bool, err error) {
	err = c.query(ctx, "describe group "+group, func(ctx context.Context) error {
		request := kmsg.NewPtrDescribeGroupsRequest()
		request.Groups = []string{group}
		response, err := request.RequestWith(ctx, c.queries)
		if err != nil || len(response.Groups) == 0 || response.Groups[0].ErrorCode == kerr.GroupIDNotFound.Code {
			return err
		}
		hasMembers = len(response.Groups[0].Members) > 0
		return kerr.ErrorForCode(response.Groups[0].ErrorCode)
	})
	return hasMembers, err
}

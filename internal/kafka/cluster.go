package kafka

import "context"

// ClusterID tells the cluster from any other, however its brokers' addresses are spelt.
func (c *Client) ClusterID(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	id, err := c.admin.ClusterID(ctx)
	if err != nil {
		return "", c.explain("ask for the cluster's id", err)
	}
	return id, nil
}

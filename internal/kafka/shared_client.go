package kafka

import "context"

type sharedClientKey struct{}

// WithClient returns a context that lends client to an importable package, such as pipeline, whose API cannot name
// this internal type. A service uses it to avoid a second set of connections. The lender still closes the client.
func WithClient(ctx context.Context, client *Client) context.Context {
	return context.WithValue(ctx, sharedClientKey{}, client)
}

// ClientFrom returns the client that [WithClient] put in ctx, or nil.
func ClientFrom(ctx context.Context) *Client {
	client, _ := ctx.Value(sharedClientKey{}).(*Client)
	return client
}

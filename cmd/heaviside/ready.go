package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

const (
	readyTimeout = 5 * time.Second
	// maxReasonBytes limits how much of a failed response is quoted in the error.
	maxReasonBytes = 2000
)

func readyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ready",
		Short:   "Ask a running service whether it is ready",
		Long:    "Request a service's /readyz once, and exit with status 0 if it is ready. Use it as the health check of an image without curl.",
		Example: "  heaviside ready --url http://127.0.0.1:8092",
		Args:    cobra.NoArgs,
	}
	url := cmd.Flags().String("url", "http://127.0.0.1:8091", "`URL` of the service")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := checkReady(cmd.Context(), *url); err != nil {
			return err
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), "ready")
		return err
	}
	return cmd
}

func checkReady(ctx context.Context, url string) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(url, "/")+"/readyz", nil)
	if err != nil || request.URL.Host == "" {
		return errors.New("--url must have the form http://host:port")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return fmt.Errorf("the service does not answer: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		return nil
	}
	reason, _ := io.ReadAll(io.LimitReader(response.Body, maxReasonBytes)) // If this fails, the status is reported alone.
	return fmt.Errorf("the service is not ready: %s %s", response.Status, reason)
}

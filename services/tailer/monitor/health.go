package monitor

import (
	"fmt"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
)

// healthcheck serves /healthcheck, which fails while the tailer is not ready.
func (s *Server) healthcheck(c echo.Context) error {
	status := http.StatusOK
	health := echo.Map{"healthy": true, "timestamp": time.Now().UTC().Format(time.RFC3339)}
	if err := s.tailer.Ready(); err != nil {
		status = http.StatusInternalServerError
		health["healthy"] = false
		health["message"] = err.Error()
	}
	return c.JSON(status, echo.Map{"MaxwellHealth": health})
}

// diagnosticCheck is one entry in the response of /diagnostic.
type diagnosticCheck struct {
	Name      string `json:"name"`
	Success   bool   `json:"success"`
	Mandatory bool   `json:"mandatory"`
	Resource  string `json:"resource"`
	Message   string `json:"message,omitempty"`
	Error     string `json:"error,omitempty"`
}

// diagnostic serves /diagnostic. Unlike Maxwell, it sends no test message. The tailer's lag already covers
// the whole path from the binlog to Kafka's commit, so the checks of MySQL and of Kafka both report on the lag.
func (s *Server) diagnostic(c echo.Context) error {
	lag := s.tailer.Stats().Lag.Round(time.Millisecond)
	err := s.tailer.Ready()
	if err == nil && lag > s.cfg.MaxLag {
		err = fmt.Errorf("the lag is %s, over http_diagnostic_timeout", lag)
	}

	status := http.StatusOK
	mysqlCheck := diagnosticCheck{Name: "binlog-connector", Resource: "MySQL", Mandatory: true, Success: err == nil}
	if err == nil {
		mysqlCheck.Message = "the lag is " + lag.String()
	} else {
		status = http.StatusServiceUnavailable
		mysqlCheck.Error = err.Error()
	}
	checks := []diagnosticCheck{mysqlCheck}
	if s.cfg.Kafka {
		kafkaCheck := mysqlCheck
		kafkaCheck.Name = "kafka-producer"
		kafkaCheck.Resource = "Kafka"
		checks = append(checks, kafkaCheck)
	}
	return c.JSON(status, echo.Map{"success": err == nil, "checks": checks})
}

package soak

import (
	"fmt"
	"log/slog"
	"slices"

	"heaviside/cache"
	"heaviside/cache/direct"
	"heaviside/cache/live"
	"heaviside/test/soak/check"
	"heaviside/test/testenv/tcpproxy"
)

// The routes by which the shop's rows reach a program.
const (
	// mirrorRoute goes through the tailer that also serves the currency table, and one `heaviside mirror 'shop.*'`.
	mirrorRoute = "mirrors"
	// spreadRoute has a tailer and a mirror of its own, and spreads each table over the partitions of spreadTopic.
	spreadRoute = "spread mirrors"
	// directRoute reads MySQL's binlog in the program.
	directRoute = "direct source"
)

const (
	spreadTopic      = "spread"
	spreadPartitions = 3
	// spreadOutput names the output topics of the spread route's mirror.
	spreadOutput = "spread.%{table}"
)

var (
	routes = []string{mirrorRoute, spreadRoute, directRoute}
	// shopRoles are the services that only those routes need. Each has a leader at one site, and a standby at the other.
	shopRoles = []string{"mirror", "spreading tailer", "spread mirror"}
)

// startShopRoutes adds the routes' services and programs to site number n. They all connect through the site's proxies.
func (h *harness) startShopRoutes(s *site, n int) {
	kafka := s.kafkaProxy.Brokers
	s.services["mirror"] = startService(h.t, "mirror", "shop.*", "--kafka="+kafka)
	s.services["spreading tailer"] = startService(h.t, slices.Concat([]string{
		"tail", "--host=" + joinAddrs(s.proxies["MySQL"]), "--producer=kafka", "--kafka.bootstrap.servers=" + kafka,
		"--client_id=spread", "--replica_server_id=7000", "--kafka_topic=" + spreadTopic, "--producer_partition_by=primary_key",
		"--filter=exclude: *.*, include: shop.*", "--snapshot=shop.*",
	}, TailerAccount)...)
	s.services["spread mirror"] = startService(h.t, "mirror", "shop.*", "--kafka="+kafka, "--maxwell-topic="+spreadTopic, "--topic="+spreadOutput)

	s.toPrimary = tcpproxy.New(h.t, h.pair.Primary().Addr())
	s.proxies["MySQL"] = append(s.proxies["MySQL"], s.toPrimary)
	s.programs = map[string]*program{}
	for _, route := range routes {
		record := check.Program{Name: fmt.Sprintf("program %d on the %s", n, route), AcrossTables: route == directRoute}
		log := slog.New(slog.NewTextHandler(h.t.Output(), &slog.HandlerOptions{Level: slog.LevelError})).With("program", record.Name)
		sources := map[string]live.Source{
			mirrorRoute: cache.Mirrors{Brokers: kafka, Log: log},
			spreadRoute: cache.Mirrors{Brokers: kafka, Topic: spreadOutput, Log: log},
			directRoute: direct.Source{DSN: fmt.Sprintf("%s:%s@tcp(%s)/", tailerUser, tailerPassword, s.toPrimary.Addr), Log: log},
		}
		s.programs[route] = startProgram(h.t, record, sources[route])
	}
}

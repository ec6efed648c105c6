package testenv

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"heaviside/internal/child"
)

// KafkaVariable is the environment variable that names a broker for all tests to share.
const KafkaVariable = "HEAVISIDE_TEST_KAFKA"

// kafkaOfProcess is the broker that this process starts when $HEAVISIDE_TEST_KAFKA is not set.
var kafkaOfProcess = sync.OnceValues(func() (*Cluster, error) { return NewCluster(1) })

// Kafka returns the address of an Apache Kafka broker that other tests use too:
// the one in $HEAVISIDE_TEST_KAFKA, or else one that lasts as long as this process.
// The broker does not create topics automatically.
func Kafka(t testing.TB) string {
	t.Helper()
	if addr := os.Getenv(KafkaVariable); addr != "" {
		return addr
	}
	cluster, err := kafkaOfProcess()
	must(t, err)
	return cluster.Brokers
}

// Cluster is a private Apache Kafka cluster. Every node is both broker and controller,
// so the cluster works while a majority of nodes is up. Node i has broker id i.
type Cluster struct {
	// Brokers is every node's address, joined by commas.
	Brokers string

	dir   string // holds every node's properties file and data
	libs  string // the folder of Kafka's jars
	nodes []*node
	// javaFlags are those of the properties that start with -D.
	javaFlags []string
}

type node struct {
	addr    string
	config  string // the path of the properties file
	process *child.Process
	log     LogBuffer
}

// StartKafka starts a cluster of n brokers with the given "name=value" server
// properties, and any "-Dname=value" for Java. It is removed when the test ends.
func StartKafka(t testing.TB, n int, properties ...string) *Cluster {
	t.Helper()
	cluster, err := NewCluster(n, properties...)
	must(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

// NewCluster is [StartKafka] for a caller that is not a test. The caller must call Close.
func NewCluster(n int, properties ...string) (_ *Cluster, err error) {
	c := &Cluster{}
	for _, property := range properties {
		if strings.HasPrefix(property, "-D") {
			c.javaFlags = append(c.javaFlags, property)
		}
	}
	defer func() {
		if err != nil {
			c.Close()
		}
	}()
	c.libs, err = kafkaLibs()
	if err != nil {
		return nil, err
	}
	c.dir, err = scratchDir("kafka")
	if err != nil {
		return nil, err
	}
	if err := c.configure(n, properties); err != nil {
		return nil, err
	}
	for _, node := range c.nodes {
		format := c.java("kafka.tools.StorageTool", "format", "--cluster-id", "aGVhdmlzaWRlLXRlc3RpbmE", "--config", node.config)
		format.Args = append(format.Args, featureFlags(properties)...)
		if err := node.run(format); err != nil {
			return nil, err
		}
		if err := node.process.Wait(); err != nil {
			return nil, fmt.Errorf("format Kafka's storage (it needs Java 17 or later): %w\n%s", err, node.log.tail())
		}
	}
	return c, c.start(c.nodes...)
}

// Kill ends broker i with SIGKILL.
func (c *Cluster) Kill(i int) { c.nodes[i].process.Kill() }

// Log returns all that broker i has logged, across its restarts.
func (c *Cluster) Log(i int) string { return c.nodes[i].log.String() }

// Start restarts killed brokers with their data and ports, and waits until they serve requests.
func (c *Cluster) Start(t testing.TB, brokers ...int) {
	t.Helper()
	var nodes []*node
	for _, i := range brokers {
		nodes = append(nodes, c.nodes[i])
	}
	must(t, c.start(nodes...))
}

// Close kills every broker and removes its data.
func (c *Cluster) Close() {
	for _, node := range c.nodes {
		if node.process != nil {
			node.process.Kill()
		}
	}
	_ = os.RemoveAll(c.dir)
}

// serverProperties is the format of a node's properties file. Time-outs are short and buffers small, so that tests run quickly.
const serverProperties = `process.roles=broker,controller
node.id=%[1]d
listeners=PLAINTEXT://%[2]s,CONTROLLER://%[3]s
controller.listener.names=CONTROLLER
controller.quorum.voters=%[4]s
log.dirs=%[5]s
default.replication.factor=%[6]d
offsets.topic.replication.factor=%[6]d
transaction.state.log.replication.factor=%[6]d
min.insync.replicas=%[7]d
transaction.state.log.min.isr=%[7]d
auto.create.topics.enable=false
offsets.topic.num.partitions=2
transaction.state.log.num.partitions=2
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
transaction.abort.timed.out.transaction.cleanup.interval.ms=500
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=6000
log.index.size.max.bytes=1048576
log.cleaner.dedupe.buffer.size=16777216
log.cleaner.backoff.ms=1000
num.network.threads=2
num.io.threads=4
`

// defaultListeners is a placeholder in a property. It is replaced by the node's PLAINTEXT and CONTROLLER listeners.
const defaultListeners = "$LISTENERS"

// OnBroker returns a property that applies only to broker i. In the other brokers' files it is a comment line.
func OnBroker(i int, property string) string { return fmt.Sprintf("#%d %s", i, property) }

// propertiesForNode turns the properties that [OnBroker] addressed to node i from comments into settings.
func propertiesForNode(i int, properties []string) (own []string) {
	for _, property := range properties {
		own = append(own, strings.TrimPrefix(property, OnBroker(i, "")))
	}
	return own
}

// configure picks the ports of n nodes, and writes their properties files.
func (c *Cluster) configure(n int, properties []string) error {
	addrs := make([]string, 2*n)
	for i := range addrs {
		port, err := freePort()
		if err != nil {
			return err
		}
		addrs[i] = loopback(port)
	}
	brokers, controllers := addrs[:n], addrs[n:]
	c.Brokers = strings.Join(brokers, ",")
	voters := make([]string, n)
	for i, addr := range controllers {
		voters[i] = fmt.Sprintf("%d@%s", i, addr)
	}
	replicas := min(n, 3)
	for i, addr := range brokers {
		data := filepath.Join(c.dir, fmt.Sprint("node", i))
		minInSync := max(replicas-1, 1)
		text := fmt.Sprintf(serverProperties, i, addr, controllers[i], strings.Join(voters, ","), data, replicas, minInSync)
		listeners := "PLAINTEXT://" + addr + ",CONTROLLER://" + controllers[i]
		extra := strings.ReplaceAll(strings.Join(propertiesForNode(i, properties), "\n"), defaultListeners, listeners)
		node := &node{addr: addr, config: data + ".properties"}
		c.nodes = append(c.nodes, node)
		if err := os.WriteFile(node.config, []byte(text+extra), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) start(nodes ...*node) error {
	for _, node := range nodes {
		if err := node.run(c.java("kafka.Kafka", node.config)); err != nil {
			return err
		}
	}
	for _, node := range nodes {
		// A JVM that starts beside busy servers can take minutes.
		err := pollFor(4*waitTimeout, func() error {
			if node.process.Exited() {
				return nil // stop polling; the exit is reported below
			}
			return node.checkServing()
		})
		if err == nil && node.process.Exited() {
			err = errors.New("the broker ended")
		}
		if err != nil {
			return fmt.Errorf("start Kafka: %w\n%s", err, node.log.tail())
		}
	}
	return nil
}

func (n *node) run(cmd *exec.Cmd) (err error) {
	cmd.Stdout, cmd.Stderr = &n.log, &n.log
	n.process, err = child.Start(cmd)
	return err
}

// checkServing returns nil once the broker lists itself as a member of the cluster.
func (n *node) checkServing() error {
	client, err := kgo.NewClient(kgo.SeedBrokers(n.addr), kgo.RequestRetries(0))
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{} // none; nil would mean all
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return err
	}
	for _, broker := range response.Brokers {
		if loopback(int(broker.Port)) == n.addr {
			return nil
		}
	}
	return errors.New("the broker has not joined the cluster")
}

// java returns a command that runs one of Kafka's classes, in a JVM tuned for a quick start rather than for throughput.
func (c *Cluster) java(args ...string) *exec.Cmd {
	java, err := exec.LookPath(cachePath("java", "bin", "java"))
	if err != nil {
		java = "java"
	}
	return exec.Command(java, append([]string{
		"-Xms256m", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Djava.io.tmpdir=" + c.dir, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-cp", filepath.Join(c.libs, "*"),
	}, slices.Concat(c.javaFlags, args)...)...)
}

// kafkaLibs finds the folder of Kafka 4's jars. It prefers a distribution on PATH to the copy in the cache.
func kafkaLibs() (string, error) {
	var dirs []string
	if script, err := exec.LookPath("kafka-server-start.sh"); err == nil {
		if resolved, err := filepath.EvalSymlinks(script); err == nil {
			dirs = append(dirs, filepath.Join(resolved, "../../libs"))
		}
	}
	for _, dir := range append(dirs, cachePath("kafka", "libs")) {
		if jars, _ := filepath.Glob(filepath.Join(dir, "kafka_2.13-4.*.jar")); len(jars) > 0 {
			return dir, nil
		}
	}
	return "", fmt.Errorf("no Apache Kafka 4 on PATH or in %s; scripts/test installs it", cachePath())
}

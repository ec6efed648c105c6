package peer

import (
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// AvroConverter is the class of Confluent's Avro converter. In a worker, testdata/AvroConverter.java stands in for it: see [WithAvro].
const AvroConverter = "io.confluent.connect.avro.AvroConverter"

//go:embed testdata/AvroConverter.java
var avroSource []byte

// WithAvro compiles [AvroConverter], and returns the JVM's flags with one more, which puts it on the class path of a peer.
// Pass those to [StartConnect].
func WithAvro(t testing.TB, peer string, jvm []string) []string {
	t.Helper()
	classes := t.TempDir()
	const sourceFile = "AvroConverter.java"
	for name, content := range map[string][]byte{
		sourceFile: avroSource,
		"META-INF/services/org.apache.kafka.connect.storage.Converter": []byte(AvroConverter + "\n"),
	} {
		path := filepath.Join(classes, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	// Of two class paths, Java takes the later.
	classPath := []string{"-cp", strings.Join([]string{jars(t, peer), jars(t, "avro"), classes}, string(filepath.ListSeparator))}
	arguments := []string{"com.sun.tools.javac.Main", "-proc:none", "-d", classes, filepath.Join(classes, sourceFile)}
	compiler := Java(t, peer, slices.Concat(QuickJVM, classPath, arguments)...)
	if err := compiler.Wait(); err != nil {
		t.Fatalf("%s does not compile: %v\n%s", sourceFile, err, compiler.Stderr())
	}
	return slices.Concat(jvm, classPath)
}

// AvroProperties returns the properties with which a connector writes keys and values as Avro.
func AvroProperties(registryURL string) map[string]string {
	return map[string]string{
		"key.converter": AvroConverter, "key.converter.schema.registry.url": registryURL,
		"value.converter": AvroConverter, "value.converter.schema.registry.url": registryURL,
	}
}

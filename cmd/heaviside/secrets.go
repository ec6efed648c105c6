package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"heaviside/cmd/heaviside/internal/importer"
	"heaviside/internal/secretfile"
)

// secretFlags are the flags whose value is or may hold a secret. A command that has --NAME also gets --NAME-file.
var secretFlags = []string{"mysql", "token", "elasticsearch", "import"}

const fileFlagSuffix = "-file"

func addSecretFileFlags(cmd *cobra.Command) {
	for _, name := range secretFlags {
		if cmd.Flags().Lookup(name) == nil {
			continue
		}
		subject := "--" + name
		if name == "import" {
			subject = "the URL to import"
		}
		cmd.Flags().String(name+fileFlagSuffix, "", "read "+subject+" from this `file`")
	}
}

// readSecretFiles sets each secret flag from its file. Call it before [readEnvironment].
// A secret and its file count as one setting, so either flag overrides both variables.
func readSecretFiles(flags *pflag.FlagSet) error {
	for _, name := range secretFlags {
		fileFlag := flags.Lookup(name + fileFlagSuffix)
		if fileFlag == nil {
			continue
		}
		secret, secretOrigin := flags.Lookup(name).Value.String(), "--"+name
		path, pathOrigin := fileFlag.Value.String(), "--"+fileFlag.Name
		if !flags.Changed(name) && !fileFlag.Changed {
			secret, secretOrigin = flagVariable(name)
			path, pathOrigin = flagVariable(fileFlag.Name)
		}
		if path == "" {
			continue
		}
		if secret != "" {
			return fmt.Errorf("%s and %s are both given; keep one", secretOrigin, pathOrigin)
		}
		secret, err := secretfile.Read(path)
		if err != nil {
			return fmt.Errorf("%s: %w", pathOrigin, err)
		}
		secret = strings.TrimSpace(secret)
		// The name --import-file is easily taken to mean a file of rates.
		if name == "import" && !importer.IsURL(secret) {
			return fmt.Errorf("%s must name a file that holds a URL; give a file of rates to --import, or as the argument of heaviside import", pathOrigin)
		}
		if err := flags.Set(name, secret); err != nil {
			return err
		}
	}
	return nil
}

// readKafkaSecretFiles replaces each Kafka setting NAME_file with the setting NAME, whose value is the file's content.
func readKafkaSecretFiles(given map[string]string) (map[string]string, error) {
	settings := map[string]string{}
	for name, value := range given {
		secretName, isFile := strings.CutSuffix(name, secretfile.Suffix)
		if !isFile {
			settings[name] = value
			continue
		}
		if _, hasBoth := given[secretName]; hasBoth {
			return nil, fmt.Errorf("the Kafka settings %s and %s are both given; keep one", secretName, name)
		}
		secret, err := secretfile.Read(value)
		if err != nil {
			return nil, fmt.Errorf("the Kafka setting %s: %w", name, err)
		}
		settings[secretName] = secret
	}
	return settings, nil
}

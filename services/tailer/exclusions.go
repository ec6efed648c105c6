package tailer

import (
	"maps"
	"slices"

	"heaviside/binlog/catalog"
	"heaviside/binlog/format/maxwell"
)

// loadExclusions works out the session's output options: the configured ones, with
// the entries of exclude_columns that have followed a table to its new name.
func (s *session) loadExclusions() (err error) {
	s.output = s.cfg.Output
	maps.DeleteFunc(s.cp.RenamedExclusions, func(_, origin string) bool { return !slices.Contains(s.cfg.Output.ExcludeColumns, origin) })
	s.output.ExcludeColumns = slices.Concat(s.cfg.Output.ExcludeColumns, slices.Sorted(maps.Keys(s.cp.RenamedExclusions)))
	s.exclusions, err = maxwell.ParseExclusions(s.output.ExcludeColumns)
	return err
}

// followRenames keeps the excluded columns of a renamed table excluded under its new name.
func (s *session) followRenames(changes []catalog.Change) error {
	for _, change := range changes {
		if change.NewName.Table == "" {
			continue
		}
		for _, x := range s.exclusions {
			if !x.Covers(change.Name.Database, change.Name.Table) || x.Covers(change.NewName.Database, change.NewName.Table) {
				continue
			}
			origin, inherited := s.cp.RenamedExclusions[x.String()]
			if !inherited {
				origin = x.String()
			}
			if s.cp.RenamedExclusions == nil {
				s.cp.RenamedExclusions = map[string]string{}
			}
			s.cp.RenamedExclusions[x.For(change.NewName.Database, change.NewName.Table)] = origin
			s.cfg.Log.Info("an entry of exclude_columns follows its table to a new name", "entry", origin, "table", change.NewName.String())
		}
		if err := s.loadExclusions(); err != nil {
			return err
		}
	}
	return nil
}

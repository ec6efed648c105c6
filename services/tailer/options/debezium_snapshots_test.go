package options

import (
	"strings"
	"testing"

	"heaviside/binlog/format/debezium/settings"
	"heaviside/binlog/format/debezium/settings/settingstest"
	"heaviside/services/tailer"
)

func readSnapshotProperties(properties map[string]string) (tailer.Config, error) {
	cfg := tailer.Config{Connector: new(tailer.Connector)}
	view := settings.New(properties)
	readConnectorSnapshots(view, &cfg)
	return cfg, settingstest.FirstFault(view)
}

func TestSnapshotModes(t *testing.T) {
	for text, want := range map[string]tailer.SnapshotMode{
		"":                    {},
		"initial":             {},
		"NO_DATA":             {NoData: true},
		"initial_only":        {NoChanges: true},
		"when_needed":         {WhenNeeded: true},
		"always":              {AtEachStart: true},
		"recovery":            {NoData: true, NeedsPosition: true},
		"configuration_based": {NoData: true, NoChanges: true},
		"configuration_based snapshot.data start.stream snapshot.on.data.error": {AtEachStart: true, WhenNeeded: true},
	} {
		mode, parts, _ := strings.Cut(text, " ")
		properties := map[string]string{"snapshot.mode": mode}
		for part := range strings.FieldsSeq(parts) {
			properties["snapshot.mode.configuration.based."+part] = "true"
		}
		cfg, err := readSnapshotProperties(properties)
		expectEqual(t, err, nil)
		want.Where = map[string]string{}
		expectEqual(t, cfg.Connector.Snapshots, want)
		expectEqual(t, cfg.RecaptureSchema, mode == "recovery")
	}
	for _, mode := range []string{"custom", "never"} {
		_, err := readSnapshotProperties(map[string]string{"snapshot.mode": mode})
		expectError(t, err, `snapshot.mode: "`+mode+`" is not supported`)
	}
}

func TestSelectOverrides(t *testing.T) {
	const property = selectOverrides + ".shop.item"
	read := func(statement string) (tailer.Config, error) {
		return readSnapshotProperties(map[string]string{selectOverrides: "shop.item", property: statement})
	}
	for statement, want := range map[string]string{
		"SELECT * FROM shop.item":                               "",
		"select *\nfrom `shop`.`item`\nwhere qty > 0 ;":         "qty > 0",
		"SELECT * FROM item WHERE(note = 'order by (x; it''s')": "(note = 'order by (x; it''s')",
		"SELECT * FROM shop.item WHERE `limit` = item.order OR order_id IN (SELECT MAX(id) FROM shop.o GROUP BY day)": "`limit` = item.order OR " +
			"order_id IN (SELECT MAX(id) FROM shop.o GROUP BY day)",
	} {
		cfg, err := read(statement)
		expectEqual(t, err, nil)
		expectEqual(t, cfg.Connector.Snapshots.Where, map[string]string{"shop.item": want})
	}
	for _, statement := range []string{
		"SELECT id FROM shop.item", "SELECT * FROM shop.other", "SELECT * FROM shop.item i WHERE i.id = 1", "SELECT * FROM shop.item LIMIT 5",
		"SELECT * FROM shop.item WHERE", "SELECT * FROM shop.item WHERE id > 1 ORDER BY id DESC", "SELECT * FROM shop.item WHERE (id > 1)LIMIT 5",
		"SELECT * FROM shop.item WHERE 1) OR (1", "SELECT * FROM shop.item WHERE 1; SELECT 2", "SELECT * FROM shop.item, shop.other WHERE 1",
	} {
		_, err := read(statement)
		expectError(t, err, property+": only SELECT * FROM shop.item WHERE")
	}
	_, err := read("")
	expectError(t, err, property+": it is missing")
}

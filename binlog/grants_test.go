package binlog

import (
	"fmt"
	"testing"
)

func TestGrants(t *testing.T) {
	g := grants{
		{"GRANT SELECT, SHOW VIEW ON *.* TO `u`@`%`"},
		{"GRANT TRIGGER ON `a\\_b`.* TO `u`@`%`"},
		{"GRANT ALL PRIVILEGES ON `shard%`.* TO `u`@`%`"},
		{"GRANT INSERT (`a`, `b`), TRIGGER ON `c`.`t` TO `u`@`%`"},
		{"GRANT `trigger`@`%` TO `u`@`%`"},
		{"REVOKE SELECT ON `secret`.* FROM `u`@`%`"},
	}
	for question, want := range map[string]bool{
		"SELECT x y": true, "SELECT secret y": false, "TRIGGER x y": false, "TRIGGER a_b y": true, "TRIGGER axb y": false,
		"TRIGGER shard7 y": true, "TRIGGER c t": true, "TRIGGER c u": false, "INSERT c t": false,
	} {
		var privilege string
		var table TableName
		if _, err := fmt.Sscan(question, &privilege, &table.Database, &table.Table); err != nil || g.allow(privilege, table) != want {
			t.Errorf("%s: want %t; %v", question, want, err)
		}
	}
}

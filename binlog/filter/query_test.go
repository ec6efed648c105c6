package filter

import (
	"testing"
)

func TestMayQuote(t *testing.T) {
	exclusions, err := ParseExclusions([]string{"shop.staff.password", "/.*_token/", "credit card", "shop.vault.*"})
	if err != nil {
		t.Fatal(err)
	}
	for statement, want := range map[string]bool{
		"INSERT INTO item VALUES (1, 2)":                                        true,
		"/* app: 7 */ insert ignore into `shop`.`item`(id) values (1)":          true,
		"-- note\nUPDATE LOW_PRIORITY shop.item SET qty = 1":                    true,
		`DELETE FROM "item"`:                                                    true,
		"INSERT INTO staff VALUES (1, 'secret', 'item')":                        false, // a trigger wrote to item
		"INSERT INTO other.item VALUES (1, 'secret')":                           false,
		"/* INSERT INTO item */ INSERT INTO staff VALUES (1, 'secret')":         false,
		"/*!INSERT INTO staff VALUES ('secret') -- */ INSERT INTO item \n":      false,
		"INSERT INTO item . staff VALUES (1, 'secret')":                         false,
		"UPDATE item, staff SET qty = 1, staff.PASSWORD = 'secret'":             false,
		"DELETE FROM item WHERE id IN (SELECT id FROM u WHERE api_token='x')":   false,
		"UPDATE item, u SET qty = '`', `credit card` = '4111'":                  false,
		"UPDATE item JOIN vault SET qty = 1, pin = 1234":                        false,
		"INSERT INTO item /* why */ VALUES (1, 2)":                              true,
		"INSERT INTO item VALUES ('/*! a licence */')":                          true,
		"/*!99999 INSERT INTO item */ INSERT INTO staff VALUES (1, 'secret')":   false,
		"/*M!999999 INSERT INTO item */ INSERT INTO staff VALUES (1, 'secret')": false,
		"INSERT INTO item /*!99999 x */ . staff VALUES (1, 'secret')":           false,
		"INSERT INTO `it``em` VALUES (1, 'secret')":                             false,
		"DELETE item.* FROM staff item WHERE pin = 1234":                        false,
		"CALL hire('secret')":                                                   false,
	} {
		if got := MayQuote([]byte(statement), itemTable, nil, exclusions); got != want {
			t.Errorf("MayQuote(%q) is %t", statement, got)
		}
	}
}

func TestMayQuoteUnderAFilter(t *testing.T) {
	filter, err := Parse("blacklist: shop.secret, exclude: shop.quick, exclude: hr.*, exclude: shop.customer.store = 2, exclude: *.*.deleted = 1")
	if err != nil {
		t.Fatal(err)
	}
	for statement, want := range map[string]bool{
		"INSERT INTO item VALUES (1, 2)":                     true,
		"INSERT INTO orders VALUES (1)":                      true,
		"LOAD DATA INFILE 'x' INTO TABLE item":               true,
		"INSERT INTO secret /* why */ VALUES ('x')":          false,
		"/** app */ INSERT INTO secret VALUES ('x')":         false,
		"/*Mapper*/ INSERT INTO secret VALUES ('x')":         false,
		"INSERT INTO `secret`VALUES ('x')":                   false,
		"INSERT INTO hr . pay VALUES ('x')":                  false,
		"INSERT /*!50000 IGNORE */ INTO secret VALUES ('x')": false,
		"/*M!100100 INSERT INTO secret VALUES ('x') */":      false,
		"/*M!100100 x */ INSERT INTO secret VALUES ('x')":    false,
		"INSERT INTO [secret] VALUES ('x')":                  false,
		"INSERT INTO quick VALUES ('x')":                     false,
		"DELETE QUICK FROM secret WHERE pin = 1234":          false,
		"INSERT INTO secret VALUES ('x')":                    false,
		"UPDATE `hr`.`pay` SET amount = 1":                   false,
		"INSERT INTO customer VALUES (1, 2, 'x')":            false,
	} {
		if got := MayQuote([]byte(statement), itemTable, filter, nil); got != want {
			t.Errorf("MayQuote(%q) is %t", statement, got)
		}
	}
}

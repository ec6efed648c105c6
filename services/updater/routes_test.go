package updater

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"heaviside/internal/writetoken"

	"heaviside/binlog"
	"heaviside/test/testenv"
)

// expect sends "METHOD PATH" with a body, checks the status and a part of the response, and returns the response.
func (u testUpdater) expect(t *testing.T, request, body string, status int, text string) string {
	t.Helper()
	method, path, _ := strings.Cut(request, " ")
	code, response := u.send(method, path, body)
	if code != status || !strings.Contains(response, text) {
		t.Errorf("%s %.80s: got %d %s, want %d with %q", request, body, code, response, status, text)
	}
	return response
}

func testPut(t *testing.T, db *testenv.Server) {
	updater := startReady(t, db.DSN("put"))
	updater.expect(t, "PUT /currencies/gbp", `{"rate":"0.87058"}`, 200, `{"symbol":"GBP","rate":0.87058,"token":"`)
	updater.expect(t, "PUT /currencies/BIG", `{"symbol":"big","rate":9007199254740993.000000000001}`, 200, `9007199254740993.000000000001`)
	updater.expect(t, "PUT /currencies", `{"eur":"0.9","BTC":1.5e-7,"JPY":150}`, 200, `{"count":3,"token":"`)
	updater.expect(t, "DELETE /currencies/jpy", "", 200, `{"symbol":"JPY","deleted":true,"token":"`)
	updater.expect(t, "DELETE /currencies/JPY", "", 404, "JPY")
	for body, cause := range map[string]string{
		``: "not JSON", `{"rate":1} x`: "not JSON", `{}`: "no rate", `null`: "no rate", `[1]`: "array", `{"rate":null}`: "not a decimal",
		`{"rate":-1}`: "positive", `{"rate":"1,5"}`: "not a decimal", `{"rate":1e999}`: "exponent", `{"price":1}`: "price",
		`{"rate":1,"symbol":"EUR"}`: "names GBP", `{"rate":"0.0000000000001"}`: "round",
	} {
		updater.expect(t, "PUT /currencies/GBP", body, 400, cause)
	}
	for body, cause := range map[string]string{
		`{}`: "1 to 10000", `[]`: "must be an object", `{"AAA":1,"aaa":2}`: "AAA comes twice", `{"AAA":1,"E'R":1}`: "letters",
		`{"AAA":1,"EUR":true}`:                    "EUR: ",
		`{"AAA":1,"EUR":2,"ZZZ":1.0000000000001}`: "for ZZZ", `{"AAA":1,"ZZZ":1e30}`: "not enough for ZZZ",
	} {
		updater.expect(t, "PUT /currencies", body, 400, cause)
	}
	updater.expect(t, "PUT /currencies/EUR", `{"rate":0.9}`, 200, "0.9") // This must not commit the rows of a rejected write.
	expectRows(t, db, "put", "BIG=9007199254740993000.000000001,BTC=0.000150000,EUR=900.000000000,GBP=870.580000000")
}

func testTokens(t *testing.T, db *testenv.Server) {
	updater := startReady(t, db.DSN("tokens"))
	for _, request := range []string{"PUT /currencies/EUR", "PUT /currencies/EUR", "POST /update/EUR/2", "DELETE /currencies/EUR"} {
		var written receipt
		if err := json.Unmarshal([]byte(updater.expect(t, request, `{"rate":1}`, 200, "")), &written); err != nil {
			t.Fatal(err)
		}
		point, err := writetoken.Parse(written.Token)
		if err != nil {
			t.Fatalf("%s: %v", request, err)
		}
		latest, err := binlog.Latest(t.Context(), db.DB)
		if covers, _ := point.Covers(latest); err != nil || !covers {
			t.Errorf("%s: the token has %v, before the server's %v (%v)", request, point, latest, err)
		}
	}

	db.Exec(t, "CREATE USER unprivileged IDENTIFIED BY 'pw'; GRANT ALL ON tokens.* TO unprivileged")
	want := "grant it REPLICATION CLIENT"
	if latest, _ := binlog.Latest(t.Context(), db.DB); latest.ByGTID {
		want = `"token"` // GTIDs need no privilege
	}
	startReady(t, "unprivileged:pw@tcp("+db.Addr()+")/tokens").expect(t, "PUT /currencies/EUR", `{"rate":3}`, 200, want)
	expectRows(t, db, "tokens", "EUR=3000.000000000")
}

func testOverlappingSets(t *testing.T, db *testenv.Server) {
	updater := startReady(t, db.DSN("overlap"))
	deadlocks := func() (n int) {
		t.Helper()
		if err := db.DB.QueryRow("SELECT count FROM information_schema.innodb_metrics WHERE name = 'lock_deadlocks'").Scan(&n); err != nil {
			t.Fatal(err)
		}
		return n
	}
	before := deadlocks()
	var wg sync.WaitGroup
	for writer := range 6 {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(writer)))
			for round := range 15 {
				var members []string
				for _, i := range random.Perm(20) {
					members = append(members, fmt.Sprintf(`"C%d":%d`, i, 1+writer*100+round))
				}
				updater.expect(t, "PUT /currencies", "{"+strings.Join(members, ",")+"}", 200, `"count":20`)
			}
		})
	}
	wg.Wait()
	var rates int
	if err := db.DB.QueryRow("SELECT COUNT(DISTINCT rate) FROM overlap.currency").Scan(&rates); err != nil || rates != 1 {
		t.Errorf("the table mixes %d writes (%v)", rates, err)
	}
	if n := deadlocks() - before; n != 0 {
		t.Errorf("%d deadlocks", n)
	}
}

func testTable(t *testing.T, db *testenv.Server) {
	for column, want := range map[string]string{
		"DECIMAL(30, 9)": `{"base":"USD","places":12}`, "INT": `"places":3}`, "FLOAT": `"places":12,"digits":6}`,
	} {
		database := createTable(t, db, "(symbol CHAR(3) PRIMARY KEY, rate "+column+")")
		startReady(t, db.DSN(database)).expect(t, "GET /table", "", 200, want)
	}
}

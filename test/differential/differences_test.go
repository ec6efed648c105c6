//go:build peers

package differential

// fatalToMaxwell names the SQL cases that stop this version of Maxwell, and says why.
var fatalToMaxwell = map[string]string{
	"column_order":         "it has no koi8r",
	"functional_index":     "it cannot parse an index on an expression",
	"json_partial_indexed": "it cannot parse an index on an expression",
	"generated_key":        "it cannot parse INVISIBLE",
	"invisible":            "it cannot parse INVISIBLE",
	"geometry_srid":        "it cannot parse SRID",
}

var apostrophe = replacing("Maxwell doubles an apostrophe in a label", `it''s`, `it's`)

// caseDifferences lists, for each SQL case, what Maxwell writes and what Heaviside writes instead.
var caseDifferences = map[string][]difference{
	"binary": {replacing("Maxwell drops the zero bytes that end a BINARY(n)", `id":"qw=="`, `id":"qwAAAA=="`, `id":""`, `id":"AAAAAA=="`)},
	"bit":    {replacing("Maxwell misreads BIT from 2^31", `"c":-2147483648,"d":1,`, `"c":2147483648,"d":4294967296,`)},
	"charset": {
		replacing("Maxwell ignores COLLATE without CHARACTER SET", "\uFFFD\uFFFD\uFFFD", "Жук"),
		replacing("Java's cp932 is not MySQL's", "\uFFFD@表", "①表"),
	},
	"date": {replacing("Maxwell moves odd dates",
		`"0001-01-02"`, `"0000-01-02"`,
		`2,"data":{"d":"0000-00-00"`, `2,"data":{"d":"2024-00-15"`,
		`"2023-03-03"`, `"2023-02-31"`,
		`"1582-10-20"`, `"1582-10-10"`)},
	"datetime": {replacing("Maxwell moves odd dates",
		`"2023-03-03 `, `"2023-02-31 `,
		`"c":"0000-00-00 00:00:00.0000","d":"0000-00-00 00:00:00.000000"`, `"c":"2024-00-00 01:02:03.0000","d":"0000-00-00 00:00:00.000001"`)},
	"enum":         {apostrophe, replacing("Maxwell leaves a label's backslash escapes as in the DDL", `"x\\\\y\\nz"`, `"x\\y\nz"`)},
	"float":        {replacing("Java before 19 can print more digits than needed", "1.9999999999999998E23", "2.0E23")},
	"json_opaque":  {replacing("Maxwell misreads a negative TIME in JSON", "26:0-1:0-1.00000-5", "-25:00:00.5")},
	"json_partial": {{why: "Maxwell skips partial JSON updates", onlyOurs: `"type":"update"`}},
	"set":          {apostrophe},
	"text":         {replacing("Maxwell doubles a backquote in a column's name", "``", "`")},
	"time": {replacing("Maxwell misreads TIME below 0 or from 24 hours",
		`"16:04:03","b":"16:04:05.4","c":"15:04:09.5535","d":"16:04:18.777215"`,
		`"-00:00:01","b":"-00:00:00.1","c":"-01:00:00.0001","d":"-00:00:01.000001"`,
		`"22:59:59","b":"01:30:00.9"`, `"838:59:59","b":"25:30:00.9"`,
		`"17:04:20.777217"`, `"-838:59:58.999999"`,
		`"17:04:05","b":"04:00:00.0"`, `"-838:59:59","b":"100:00:00.0"`)},
	"year":     {replacing("Maxwell reads year 0000 as 1900", `"y":1900`, `"y":0`)},
	"zerofill": {replacing("Maxwell reads ZEROFILL as signed", `"i":-1,"b":-9223372036854775808`, `"i":4294967295,"b":9223372036854775808`)},
}

var bootstrapDifferences = []difference{
	ignoring("ts is the wall clock", `"ts":\d+`),
	ignoring("Maxwell cuts a FLOAT to six digits", `"weight":-?\d{4}\.\d{2,}`),
	replacing("Maxwell copies the server's text of JSON",
		`{"a": [1, 2.5, null, true], "text": `, `{"a":[1,2.5,null,true],"text":`,
		`\u001a`, `\u001A`),
}

var convertedOld = replacing("after CONVERT TO, Maxwell's old has the new character set too",
	`"title","charset":"utf8mb4"}],"primary-key":["id","title"]},"def"`, `"title","charset":"latin1"}],"primary-key":["id","title"]},"def"`)

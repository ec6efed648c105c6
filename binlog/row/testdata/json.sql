-- servers: mysql-5.7 mysql-8.0 mysql-8.4 mysql-9
CREATE TABLE t (j JSON);
INSERT INTO t VALUES ('{"bb": [1, -1, 70000, -9223372036854775808, 18446744073709551615], "a": {}, "c": [true, false, null, []]}');
-- data: {"j":{"a":{},"c":[true,false,null,[]],"bb":[1,-1,70000,-9223372036854775808,18446744073709551615]}}
INSERT INTO t VALUES ('null'), (NULL), ('"😀 é \\u001f \\" \\\\ \\n / , :"'), ('7');
-- data: {"j":null}
-- data: {"j":null}
-- data: {"j":"😀 é \u001F \" \\ \n / , :"}
-- data: {"j":7}

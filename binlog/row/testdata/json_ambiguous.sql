-- servers: mysql-5.7 mysql-8.0 mysql-8.4 mysql-9
-- SELECT cannot tell these values from a double and a time.
CREATE TABLE t (j JSON);
INSERT INTO t VALUES (JSON_ARRAY(15000000000.0, TIME '01:02:03', '01:02:03.000000'));
-- data: {"j":[15000000000.0,"01:02:03","01:02:03.000000"]}
-- snapshot: {"j":[15000000000,"01:02:03","01:02:03"]}

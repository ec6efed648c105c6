-- servers: mysql-5.7 mysql-8.0 mysql-8.4 mysql-9
CREATE TABLE t (j JSON);
INSERT INTO t VALUES (JSON_ARRAY(DATE '2024-01-02', TIMESTAMP '2024-01-02 03:04:05.12', TIMESTAMP '2024-01-02 03:04:00', TIME '01:02:03', TIME '-25:00:00.5', X'CAFE'));
-- data: {"j":["2024-01-02","2024-01-02 03:04:05.12","2024-01-02 03:04:00","01:02:03","-25:00:00.5","yv4="]}
INSERT INTO t VALUES (JSON_ARRAY(CAST(REPEAT('a', 60) AS BINARY)));
-- data: {"j":["YWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFh"]}
-- Strings that only look like such values stay as they are.
INSERT INTO t VALUES (JSON_ARRAY('2024-01-02 03:04:05.120000', 'base64:type15:yv4='));
-- data: {"j":["2024-01-02 03:04:05.120000","base64:type15:yv4="]}

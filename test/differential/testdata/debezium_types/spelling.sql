-- Debezium reads these in one way from a statement, and in another from the server's description of the table.
SET sql_mode = '';
CREATE TABLE t (a CHAR(0), b CHAR(3) CHARACTER SET binary, c BIT(8) DEFAULT 5, d INT DEFAULT 0x10, e DATE DEFAULT 20200102, f TIME DEFAULT 0, g VARCHAR(5) DEFAULT TRUE,
  h YEAR DEFAULT 5, i TINYINT ZEROFILL, j DATETIME DEFAULT LOCALTIME, k VARCHAR(9) DEFAULT ('x'), l JSON NOT NULL, m DECIMAL(4,1) DEFAULT -1.5, n TIMESTAMP NULL DEFAULT '2020/1/2 3:4:5');
INSERT INTO t (a, b, i, j, l) VALUES ('', 'é', 200, NULL, '1');

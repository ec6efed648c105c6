-- servers: mariadb
SET sql_mode = '';
CREATE TABLE t (y YEAR(2) NOT NULL, n YEAR(2));
INSERT INTO t VALUES (24, 2000), (1970, 2155), (1901, NULL);
-- data: {"y":2024,"n":2000}
-- data: {"y":1970,"n":2155}
-- data: {"y":1901,"n":null}
INSERT INTO t (n) VALUES (5);
-- data: {"y":0,"n":2005}

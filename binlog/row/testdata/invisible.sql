CREATE TABLE t (id INT PRIMARY KEY, secret INT /*!80023 INVISIBLE */ /*M! INVISIBLE */, v INT AS (id + 1) VIRTUAL, s INT AS (id + 2) STORED);
INSERT INTO t (id, secret) VALUES (1, 9), (5, 8);
-- data: {"id":1,"secret":9,"v":2,"s":3}
-- data: {"id":5,"secret":8,"v":6,"s":7}
UPDATE t SET secret = 7 WHERE id = 1;
-- data: {"id":1,"secret":7,"v":2,"s":3}
DELETE FROM t WHERE id = 5;
-- data: {"id":5,"secret":8,"v":6,"s":7}

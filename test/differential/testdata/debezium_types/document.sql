SET sql_mode = '';
CREATE TABLE docs (id INT PRIMARY KEY, a JSON, b JSON NOT NULL);
INSERT INTO docs VALUES (1, '{"k": [1, 2.5, 1e-4, 2e10, "é😀\\u0001"], "a": null}', '"text"'), (2, NULL, 'null');
CREATE TABLE shapes (a POINT, b POINT NOT NULL, c GEOMETRY NOT NULL, d LINESTRING, e GEOMETRYCOLLECTION);
INSERT INTO shapes VALUES (NULL, POINT(1.5, -2), POINT(0, 0), NULL, NULL),
  (ST_GeomFromText('POINT(3 4)', 3857), POINT(0, 0), ST_GeomFromText('POLYGON((0 0, 1 0, 1 1, 0 0))', 3857), ST_GeomFromText('LINESTRING(0 0, 1 1)'), ST_GeomFromText('GEOMETRYCOLLECTION(POINT(1 2))'));

CREATE TABLE words (a CHAR DEFAULT 'x' COMMENT 'one letter', b VARCHAR(9) NOT NULL DEFAULT '' COMMENT 'it''s "é"', c VARCHAR(20) DEFAULT 'it''s a\\b\n"é"', d TEXT, e VARCHAR(5) DEFAULT 12,
  f NATIONAL VARCHAR(4), g NCHAR, h CHARACTER VARYING(3), i LONG VARCHAR, j VARCHAR(3) BINARY, k TEXT(10), l VARCHAR(9) DEFAULT _utf8mb4'ab', m VARCHAR(9) DEFAULT (CONCAT('a', 'b')));
INSERT INTO words VALUES ('é', '😀', '', 'd', 'e', 'é', 'é', 'h', 'i', 'j', 'k', 'l', 'm'), (NULL, '', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
CREATE TABLE raw (a BINARY, b BINARY(4) DEFAULT 'ab', c VARBINARY(9) NOT NULL DEFAULT '', d BLOB, e LONG VARBINARY, f TINYBLOB, g BINARY(2) DEFAULT 0x4142, h BLOB(10));
INSERT INTO raw VALUES (0x01, 0xFBFF, 0xFBFFFE00, '', 'e', 'f', 'g', 'h'), (NULL, NULL, '', NULL, NULL, NULL, NULL, NULL);
CREATE TABLE labels (a ENUM('x', 'y,z', 'it''s', 'b\\s') DEFAULT 'y,z', b ENUM('p', 'q') NOT NULL, c SET('r', 's', 't\\u') DEFAULT 'r,s', d SET('v') NOT NULL DEFAULT '', e ENUM('it''s') DEFAULT 'it''s');
INSERT INTO labels VALUES (3, 2, 7, 1, 1), (4, 1, 0, 0, NULL), (NULL, 1, NULL, 0, NULL);

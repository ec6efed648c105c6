-- +goose Up
-- The updater writes these tables. Rates here are in plain units, as text.

-- A deleted row cannot say who deleted it, so the history service looks that up here.
CREATE TABLE IF NOT EXISTS heaviside_deletions (
    id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT,
    symbol VARCHAR(191) NOT NULL,
    rate VARCHAR(1000) CHARACTER SET ascii NOT NULL,
    written BIGINT NOT NULL COMMENT 'from the detail of the deleted row, or 0',
    unix_time BIGINT NOT NULL COMMENT 'by the clock of the server',
    origin TEXT NOT NULL COMMENT 'JSON',
    PRIMARY KEY (id),
    KEY by_symbol (symbol, unix_time)
) ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

CREATE TABLE IF NOT EXISTS heaviside_imports (
    serial BIGINT UNSIGNED NOT NULL AUTO_INCREMENT,
    id VARCHAR(40) NOT NULL,
    record TEXT NOT NULL COMMENT 'JSON: the entry in GET /imports',
    result MEDIUMTEXT NOT NULL COMMENT 'JSON: the response, for a request that is sent again',
    request_hash VARCHAR(18) NOT NULL,
    PRIMARY KEY (serial),
    UNIQUE KEY by_id (id)
) ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- Each row of the currency table before and after an import changed it. JSON null means that there was no row.
CREATE TABLE IF NOT EXISTS heaviside_import_rows (
    import_serial BIGINT UNSIGNED NOT NULL,
    symbol VARCHAR(12) NOT NULL,
    old_row TEXT NOT NULL COMMENT 'JSON',
    new_row TEXT NOT NULL COMMENT 'JSON',
    PRIMARY KEY (import_serial, symbol)
) ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

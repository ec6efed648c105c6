-- +goose Up
-- This only creates tables, because the account that runs it may have no other privilege on the history's.
-- Figures for one euro therefore stay in heaviside_published, and heaviside_quotes has all others.

CREATE TABLE IF NOT EXISTS heaviside_quotes (
    base VARCHAR(12) NOT NULL COMMENT 'the currency in which the source publishes',
    day DATE NOT NULL,
    symbol VARCHAR(12) NOT NULL,
    units VARCHAR(40) NOT NULL COMMENT 'as published: this many units of the symbol',
    per VARCHAR(40) NOT NULL COMMENT 'for this many of the base',
    PRIMARY KEY (base, day, symbol),
    KEY by_symbol (base, symbol, day, units, per)
) ENGINE = InnoDB CHARACTER SET ascii;

CREATE TABLE IF NOT EXISTS heaviside_replaced_quotes (
    id BIGINT UNSIGNED NOT NULL AUTO_INCREMENT,
    base VARCHAR(12) CHARACTER SET ascii NOT NULL,
    day DATE NOT NULL,
    import_id VARBINARY(40) NOT NULL,
    origin TEXT NOT NULL COMMENT 'JSON',
    symbols MEDIUMTEXT NOT NULL COMMENT 'those that the import wrote on this day, separated by commas',
    replaced MEDIUMTEXT NOT NULL COMMENT 'JSON: the earlier figures of those that had one',
    PRIMARY KEY (base, day, id),
    KEY by_id (id),
    KEY by_import (import_id)
) ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

CREATE TABLE IF NOT EXISTS heaviside_change_details (
    change_id BIGINT UNSIGNED NOT NULL COMMENT 'the id in heaviside_changes',
    via VARCHAR(8) NOT NULL,
    import_id VARBINARY(40) NOT NULL,
    detail TEXT NOT NULL COMMENT 'JSON',
    PRIMARY KEY (change_id),
    KEY by_import (import_id, via)
) ENGINE = InnoDB CHARACTER SET utf8mb4 COLLATE utf8mb4_bin;

-- +goose Up
-- The symbol compares without case, so that 'eur' in plain SQL is the row EUR.
-- detail.go has the detail column, which not every server gets.
CREATE TABLE IF NOT EXISTS currency (
    symbol VARCHAR(12) CHARACTER SET ascii COLLATE ascii_general_ci NOT NULL,
    rate DECIMAL(30, 9) NOT NULL COMMENT 'in thousandths',
    PRIMARY KEY (symbol)
) ENGINE = InnoDB;

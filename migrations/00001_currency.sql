-- +goose Up
-- The symbol compares without case, so that 'eur' in plain SQL is the row EUR.
-- Only a server that has invisible columns gets the detail column. detail.go adds it to an older table.
CREATE TABLE IF NOT EXISTS currency (
    symbol VARCHAR(12) CHARACTER SET ascii COLLATE ascii_general_ci NOT NULL,
    rate DECIMAL(30, 9) NOT NULL COMMENT 'in thousandths',
    /*!80023 detail TEXT CHARACTER SET utf8mb4 NULL INVISIBLE COMMENT 'written by Heaviside', */
    /*M!100303 detail TEXT CHARACTER SET utf8mb4 NULL INVISIBLE COMMENT 'written by Heaviside', */
    PRIMARY KEY (symbol)
) ENGINE = InnoDB;

-- One account for each service that talks to MySQL. The passwords are for this
-- compose file alone, whose MySQL has no published port.
CREATE DATABASE cdc CHARACTER SET utf8mb4;
CREATE USER updater IDENTIFIED BY 'updater-password';
CREATE USER history IDENTIFIED BY 'history-password';
CREATE USER tailer IDENTIFIED BY 'tailer-password';

-- The updater or the history service, whichever starts first, creates the tables.
-- A grant on a table that does not exist yet must include CREATE.
GRANT CREATE ON cdc.* TO updater, history;
GRANT CREATE, DROP, SELECT, INSERT ON cdc.heaviside_migrations TO updater, history;

-- The updater returns the binlog's position with each write, and needs REPLICATION CLIENT to read it.
GRANT REPLICATION CLIENT ON *.* TO updater;
-- ALTER adds the detail column to a table from an earlier release, whose rates the updater dates by heaviside_published.
GRANT CREATE, ALTER, SELECT, INSERT, UPDATE, DELETE ON cdc.currency TO updater;
GRANT CREATE, SELECT ON cdc.heaviside_published TO updater;
GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON cdc.heaviside_imports TO updater;
GRANT CREATE, SELECT, INSERT, DELETE ON cdc.heaviside_import_rows TO updater;
GRANT CREATE, SELECT, INSERT, DELETE ON cdc.heaviside_deletions TO updater;

GRANT CREATE, SELECT, INSERT ON cdc.heaviside_changes TO history;
GRANT CREATE, SELECT, INSERT, UPDATE ON cdc.heaviside_last_rates TO history;
GRANT CREATE, SELECT, INSERT, UPDATE ON cdc.heaviside_cursor TO history;
GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON cdc.heaviside_published TO history;
GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON cdc.heaviside_quotes TO history;
GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON cdc.heaviside_replaced_quotes TO history;
GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON cdc.heaviside_change_details TO history;
GRANT CREATE, SELECT ON cdc.heaviside_deletions TO history;
GRANT CREATE, SELECT, INSERT, UPDATE ON cdc.heaviside_indexed TO history;

-- The tailer only reads. The grant on maxwell.* is for `heaviside bootstrap`.
GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO tailer;
GRANT SELECT ON cdc.* TO tailer;
GRANT CREATE, SELECT, INSERT, UPDATE, DELETE ON maxwell.* TO tailer;

-- One value that is sealed under the server's key, which shows whether a key is the right one.
CREATE TABLE serac_key_check (
    sealed TEXT NOT NULL
);

-- Its catalogs and grants. The migration moves the catalogs here from the document.
ALTER TABLE serac_tenants ADD COLUMN sealed TEXT NOT NULL DEFAULT '';
ALTER TABLE serac_tenants ADD COLUMN is_suspended BIGINT NOT NULL DEFAULT 0;
-- Counts the changes to it and to its workloads.
ALTER TABLE serac_tenants ADD COLUMN edits BIGINT NOT NULL DEFAULT 0;

ALTER TABLE serac_workloads ADD COLUMN lag_alert_at BIGINT;
CREATE INDEX serac_workloads_lagging ON serac_workloads (lag_alert_at);

-- Those before the current one.
CREATE TABLE serac_revisions (
    tenant TEXT NOT NULL,
    workload TEXT NOT NULL,
    revision BIGINT NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (tenant, workload, revision)
);

CREATE TABLE serac_secrets (
    tenant TEXT NOT NULL,
    name TEXT NOT NULL,
    sealed TEXT NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (tenant, name)
);

-- Statements and pushes that were committed under an idempotency key.
CREATE TABLE serac_keyed_writes (
    tenant TEXT NOT NULL,
    idempotency_key TEXT NOT NULL,
    number BIGINT NOT NULL,
    committed_at BIGINT NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (tenant, idempotency_key, number)
);
CREATE INDEX serac_keyed_writes_by_age ON serac_keyed_writes (committed_at);

CREATE TABLE serac_batches (
    tenant TEXT NOT NULL,
    run TEXT NOT NULL,
    task TEXT NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (tenant, run, task)
);

-- Calls of webhooks that are still to be made.
CREATE TABLE serac_alerts (
    id TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    due_at BIGINT NOT NULL,
    document TEXT NOT NULL
);

CREATE TABLE serac_storage (
    tenant TEXT PRIMARY KEY,
    measure_at BIGINT NOT NULL,
    document TEXT NOT NULL
);

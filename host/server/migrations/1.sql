-- Times are milliseconds since 1970.

CREATE TABLE serac_tenants (
    name TEXT PRIMARY KEY,
    document TEXT NOT NULL
);

CREATE TABLE serac_tokens (
    id TEXT PRIMARY KEY,
    -- Empty for an operator's.
    tenant TEXT NOT NULL,
    hash TEXT NOT NULL UNIQUE,
    document TEXT NOT NULL
);
CREATE INDEX serac_tokens_of_tenant ON serac_tokens (tenant, id);

CREATE TABLE serac_components (
    tenant TEXT NOT NULL,
    name TEXT NOT NULL,
    versions BIGINT NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (tenant, name)
);

CREATE TABLE serac_component_files (
    digest TEXT NOT NULL,
    tenant TEXT NOT NULL,
    content BLOB NOT NULL,
    PRIMARY KEY (digest, tenant)
);

CREATE TABLE serac_workloads (
    tenant TEXT NOT NULL,
    name TEXT NOT NULL,
    next_run_at BIGINT,
    watch BIGINT NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (tenant, name)
);
CREATE INDEX serac_workloads_due ON serac_workloads (next_run_at);

CREATE TABLE serac_runs (
    id TEXT PRIMARY KEY,
    tenant TEXT NOT NULL,
    workload TEXT NOT NULL,
    status TEXT NOT NULL,
    compute TEXT NOT NULL,
    is_dry BIGINT NOT NULL,
    idempotency_key TEXT,
    finished_at BIGINT,
    -- While it runs: who may write to it, and until when without a sign of life.
    claim TEXT,
    lease_until BIGINT,
    summary TEXT NOT NULL,
    request TEXT NOT NULL,
    spec TEXT NOT NULL,
    document TEXT NOT NULL
);
CREATE INDEX serac_runs_of_tenant ON serac_runs (tenant, id);
CREATE INDEX serac_runs_of_workload ON serac_runs (tenant, workload, id);
CREATE INDEX serac_runs_by_status ON serac_runs (status, tenant, workload);
CREATE INDEX serac_runs_by_age ON serac_runs (finished_at);
CREATE UNIQUE INDEX serac_runs_by_key ON serac_runs (tenant, idempotency_key);

CREATE TABLE serac_usage (
    tenant TEXT NOT NULL,
    -- YYYY-MM-DD, or `total` for all days together.
    day TEXT NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (tenant, day)
);

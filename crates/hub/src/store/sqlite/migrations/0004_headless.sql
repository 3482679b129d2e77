-- An agent that is, or was, run headless or spawned.
CREATE TABLE runners (
    agent_id     INTEGER PRIMARY KEY REFERENCES agents,
    team_id      INTEGER NOT NULL REFERENCES teams,
    kind         TEXT NOT NULL,
    spawner_id   INTEGER REFERENCES agents,
    depth        INTEGER NOT NULL,
    errand       INTEGER NOT NULL,
    device_id    INTEGER NOT NULL REFERENCES devices,
    holder       TEXT,
    check_at     INTEGER,
    doubted      INTEGER NOT NULL,
    client       TEXT NOT NULL,
    mode         TEXT NOT NULL,
    cwd          TEXT NOT NULL,
    branch       TEXT,
    diffstat     TEXT,
    conversation TEXT,
    turn_id      INTEGER,
    in_turn      INTEGER NOT NULL,
    question_id  INTEGER,
    halt         TEXT,
    lent         INTEGER NOT NULL,
    blocked      INTEGER NOT NULL,
    problem      TEXT,
    failures     INTEGER NOT NULL,
    retry_at     INTEGER NOT NULL
) STRICT;
CREATE INDEX runners_of_team ON runners (team_id);
CREATE INDEX runners_due ON runners (check_at) WHERE check_at IS NOT NULL;

-- Apart from its runner, whose row is read at every look.
CREATE TABLE turn_outputs (
    agent_id INTEGER PRIMARY KEY REFERENCES agents,
    output   BLOB NOT NULL
) STRICT;

-- Null for a token that lasts; otherwise `run` or `turn`.
ALTER TABLE tokens ADD COLUMN lasts_for TEXT;
CREATE INDEX tokens_passing ON tokens (agent_id) WHERE lasts_for IS NOT NULL;

-- Each row holds what its report added. Cost is in millionths of a dollar.
CREATE TABLE usage_events (
    agent_id      INTEGER NOT NULL REFERENCES agents,
    event_id      TEXT NOT NULL,
    team_id       INTEGER NOT NULL REFERENCES teams,
    day           INTEGER NOT NULL,
    reported_at   INTEGER NOT NULL,
    conversation  TEXT NOT NULL,
    turn          TEXT NOT NULL,
    model         TEXT,
    task          TEXT,
    phase         TEXT,
    input_tokens  INTEGER,
    output_tokens INTEGER,
    cached_tokens INTEGER,
    cost          INTEGER,
    PRIMARY KEY (agent_id, event_id)
) STRICT;
CREATE INDEX usage_by_day ON usage_events (team_id, day, agent_id);

-- The highest that each cumulative counter has stood at.
CREATE TABLE usage_marks (
    agent_id      INTEGER NOT NULL REFERENCES agents,
    conversation  TEXT NOT NULL,
    counter       TEXT NOT NULL,
    input_tokens  INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cached_tokens INTEGER NOT NULL,
    cost          INTEGER NOT NULL,
    PRIMARY KEY (agent_id, conversation, counter)
) STRICT;

-- The whole team's has the agent 0.
CREATE TABLE budgets (
    team_id  INTEGER NOT NULL REFERENCES teams,
    agent_id INTEGER NOT NULL,
    tokens   INTEGER,
    cost     INTEGER,
    told_day INTEGER NOT NULL,
    PRIMARY KEY (team_id, agent_id)
) STRICT;

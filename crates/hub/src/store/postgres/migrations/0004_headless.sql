-- The same changes as SQLite's migration of this number.

CREATE TABLE runners (
    agent_id     BIGINT PRIMARY KEY REFERENCES agents,
    team_id      BIGINT NOT NULL REFERENCES teams,
    kind         TEXT COLLATE "C" NOT NULL,
    spawner_id   BIGINT REFERENCES agents,
    depth        BIGINT NOT NULL,
    errand       BIGINT NOT NULL,
    device_id    BIGINT NOT NULL REFERENCES devices,
    holder       TEXT COLLATE "C",
    check_at     BIGINT,
    doubted      BIGINT NOT NULL,
    client       TEXT COLLATE "C" NOT NULL,
    mode         TEXT COLLATE "C" NOT NULL,
    cwd          TEXT COLLATE "C" NOT NULL,
    branch       TEXT COLLATE "C",
    diffstat     TEXT COLLATE "C",
    conversation TEXT COLLATE "C",
    turn_id      BIGINT,
    in_turn      BIGINT NOT NULL,
    question_id  BIGINT,
    halt         TEXT COLLATE "C",
    lent         BIGINT NOT NULL,
    blocked      BIGINT NOT NULL,
    problem      TEXT COLLATE "C",
    failures     BIGINT NOT NULL,
    retry_at     BIGINT NOT NULL
);
CREATE INDEX runners_of_team ON runners (team_id);
CREATE INDEX runners_due ON runners (check_at) WHERE check_at IS NOT NULL;

CREATE TABLE turn_outputs (
    agent_id BIGINT PRIMARY KEY REFERENCES agents,
    output   BYTEA NOT NULL
);

ALTER TABLE tokens ADD COLUMN lasts_for TEXT COLLATE "C";
CREATE INDEX tokens_passing ON tokens (agent_id) WHERE lasts_for IS NOT NULL;

CREATE TABLE usage_events (
    agent_id      BIGINT NOT NULL REFERENCES agents,
    event_id      TEXT COLLATE "C" NOT NULL,
    team_id       BIGINT NOT NULL REFERENCES teams,
    day           BIGINT NOT NULL,
    reported_at   BIGINT NOT NULL,
    conversation  TEXT COLLATE "C" NOT NULL,
    turn          TEXT COLLATE "C" NOT NULL,
    model         TEXT COLLATE "C",
    task          TEXT COLLATE "C",
    phase         TEXT COLLATE "C",
    input_tokens  BIGINT,
    output_tokens BIGINT,
    cached_tokens BIGINT,
    cost          BIGINT,
    PRIMARY KEY (agent_id, event_id)
);
CREATE INDEX usage_by_day ON usage_events (team_id, day, agent_id);

CREATE TABLE usage_marks (
    agent_id      BIGINT NOT NULL REFERENCES agents,
    conversation  TEXT COLLATE "C" NOT NULL,
    counter       TEXT COLLATE "C" NOT NULL,
    input_tokens  BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    cached_tokens BIGINT NOT NULL,
    cost          BIGINT NOT NULL,
    PRIMARY KEY (agent_id, conversation, counter)
);

CREATE TABLE budgets (
    team_id  BIGINT NOT NULL REFERENCES teams,
    agent_id BIGINT NOT NULL,
    tokens   BIGINT,
    cost     BIGINT,
    told_day BIGINT NOT NULL,
    PRIMARY KEY (team_id, agent_id)
);

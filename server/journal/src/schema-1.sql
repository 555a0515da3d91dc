-- `events` is the log. `sessions` (but for its first four columns) and `tallies` are kept from it by triggers.
CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    workspace TEXT NOT NULL,
    kind TEXT NOT NULL, -- task or forge
    title TEXT NOT NULL,
    created INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    turns INTEGER NOT NULL DEFAULT 0,
    model TEXT NOT NULL DEFAULT '',
    outcome TEXT -- of the last turn; NULL until it ends
) WITHOUT ROWID;
CREATE INDEX sessions_by_workspace ON sessions (workspace, kind, updated);

CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    at INTEGER NOT NULL,
    type TEXT NOT NULL,
    data TEXT NOT NULL
);
CREATE INDEX events_by_session ON events (session, type);

-- The texts of files before and after an edit.
CREATE TABLE snapshots (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    name TEXT NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (session, name)
);

CREATE TABLE tallies (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    day TEXT NOT NULL, -- in UTC
    subject TEXT NOT NULL, -- tool or model
    name TEXT NOT NULL,
    calls INTEGER NOT NULL DEFAULT 1,
    failed INTEGER NOT NULL DEFAULT 0,
    ms REAL NOT NULL DEFAULT 0,
    input INTEGER NOT NULL DEFAULT 0,
    cached INTEGER NOT NULL DEFAULT 0,
    output INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (session, day, subject, name)
) WITHOUT ROWID;

CREATE TRIGGER follow_turns AFTER INSERT ON events WHEN new.type IN ('turn_started', 'turn_ended') BEGIN
    UPDATE sessions SET
        updated = new.at,
        turns = turns + (new.data ->> 'resumed' IS 0),
        model = coalesce(new.data ->> 'model', model),
        outcome = new.data ->> 'outcome'
    WHERE id = new.session;
END;

-- Finished turns that the forge has not taken yet. They are noted with the turn's end, so a crash loses none.
CREATE TABLE handovers (seq INTEGER PRIMARY KEY, session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE);

CREATE TRIGGER note_handovers AFTER INSERT ON events
WHEN new.type = 'turn_ended' AND new.data ->> 'outcome' IN ('done', 'limit') BEGIN
    INSERT INTO handovers SELECT new.seq, id FROM sessions WHERE id = new.session AND kind = 'task';
END;

CREATE TRIGGER tally_tools AFTER INSERT ON events WHEN new.type = 'tool_finished' BEGIN
    INSERT INTO tallies (session, day, subject, name, failed, ms)
    VALUES (new.session, date(new.at / 1000, 'unixepoch'), 'tool', new.data ->> 'name',
            new.data ->> 'status' <> 'ok', new.data ->> 'ms')
    ON CONFLICT DO UPDATE SET calls = calls + 1, failed = failed + excluded.failed, ms = ms + excluded.ms;
END;

CREATE TRIGGER tally_tokens AFTER INSERT ON events WHEN new.type IN ('reply', 'compacted') BEGIN
    INSERT INTO tallies (session, day, subject, name, input, cached, output)
    VALUES (new.session, date(new.at / 1000, 'unixepoch'), 'model', new.data ->> 'model',
            new.data ->> '$.usage.input', new.data ->> '$.usage.cached', new.data ->> '$.usage.output')
    ON CONFLICT DO UPDATE SET calls = calls + 1,
        input = input + excluded.input, cached = cached + excluded.cached, output = output + excluded.output;
END;

CREATE VIEW messages AS
SELECT seq, session, at,
    CASE type WHEN 'instructions' THEN 'system' WHEN 'reply' THEN 'assistant' WHEN 'tool_finished' THEN 'tool'
        ELSE 'user' END AS role,
    coalesce(data ->> 'task', data ->> 'text', data ->> 'output') AS content,
    data ->> 'reasoning' AS reasoning
FROM events WHERE type IN ('instructions', 'turn_started', 'steered', 'nudged', 'reply', 'tool_finished');

-- A call that stopped to wait for the user starts again on resuming, and counts once.
CREATE VIEW tool_calls AS
SELECT started.seq, started.session, started.at, started.data ->> 'id' AS id, started.data ->> 'name' AS name,
    started.data -> 'arguments' AS arguments, coalesce(finished.data ->> 'status', 'unfinished') AS status,
    finished.data ->> 'ms' AS duration_ms, finished.data ->> 'exitCode' AS exit_code,
    finished.data ->> 'output' AS output
FROM events AS started LEFT JOIN events AS finished ON finished.seq = (
    SELECT seq FROM events
    WHERE session = started.session AND type IN ('tool_finished', 'tool_started') AND seq > started.seq
        AND data ->> 'id' = started.data ->> 'id'
    ORDER BY seq LIMIT 1)
WHERE started.type = 'tool_started' AND finished.type IS NOT 'tool_started';

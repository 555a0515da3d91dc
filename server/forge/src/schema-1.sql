-- The queue.
CREATE TABLE batches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    owner TEXT NOT NULL, -- stands for the user whose turns these are
    session TEXT NOT NULL,
    trigger TEXT NOT NULL,
    state TEXT NOT NULL, -- running, waiting, completed or dead_letter
    created INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    due INTEGER NOT NULL DEFAULT 0, -- of the next try or, while it runs, the end of the lease
    needs INTEGER NOT NULL DEFAULT 0, -- tokens that the day's limit had no room for
    claim INTEGER NOT NULL DEFAULT 0, -- grows with every try, so that a holder that was overtaken stores nothing
    failures INTEGER NOT NULL DEFAULT 0,
    tokens INTEGER NOT NULL DEFAULT 0,
    worker TEXT, -- the session that holds the exchange with the model
    errors TEXT NOT NULL DEFAULT '[]',
    plan TEXT,
    receipt TEXT
);
CREATE INDEX batches_by_state ON batches (state, updated);

CREATE TABLE turns (
    id TEXT NOT NULL UNIQUE,
    owner TEXT NOT NULL,
    session TEXT NOT NULL,
    at INTEGER NOT NULL,
    urgent INTEGER NOT NULL,
    batch INTEGER REFERENCES batches ON DELETE CASCADE,
    data TEXT NOT NULL
);
CREATE INDEX turns_by_batch ON turns (batch);

CREATE TABLE spending (day TEXT PRIMARY KEY, tokens INTEGER NOT NULL) WITHOUT ROWID;

-- Commands seen to succeed in the cases behind a page. They are kept here because a page could claim anything.
CREATE TABLE proofs (page TEXT, session TEXT, command TEXT, PRIMARY KEY (page, session, command)) WITHOUT ROWID;

CREATE TABLE forgotten (page TEXT PRIMARY KEY, title TEXT NOT NULL, at INTEGER NOT NULL) WITHOUT ROWID;
-- The sessions that forgotten pages came from. Their older turns could bring a page back under any name.
CREATE TABLE forgotten_sources (session TEXT PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;

-- The index, which is derived from the Markdown files.
CREATE TABLE pages (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL UNIQUE,
    stamp INTEGER NOT NULL,
    modified INTEGER NOT NULL,
    skill INTEGER NOT NULL,
    name TEXT NOT NULL
);
CREATE INDEX pages_by_age ON pages (skill, modified);

CREATE TABLE mentions (name TEXT, page INTEGER, PRIMARY KEY (name, page)) WITHOUT ROWID;
CREATE INDEX mentions_by_page ON mentions (page);

CREATE TABLE outlines (page INTEGER PRIMARY KEY, title TEXT NOT NULL, summary TEXT NOT NULL, cites TEXT);

CREATE VIRTUAL TABLE words USING fts5(
    title, summary, body, detail = column, columnsize = 0, tokenize = "ascii tokenchars '-_./+#'"
);
CREATE VIRTUAL TABLE postings USING fts5vocab(words, instance);

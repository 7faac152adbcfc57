-- Columns marked JSON hold one of the dataclasses in model/ or gradebook/records.py.

CREATE TABLE assignments (
    name TEXT PRIMARY KEY,
    source TEXT NOT NULL,
    key_digest TEXT NOT NULL DEFAULT '',  -- of everything that an automatic score depends on
    solutions TEXT NOT NULL DEFAULT '{}',  -- JSON, by question
    instructions TEXT NOT NULL DEFAULT '{}',  -- JSON, by question
    roster TEXT NOT NULL DEFAULT '[]',  -- JSON
    due TEXT NOT NULL DEFAULT '',
    late_penalty_percent REAL NOT NULL DEFAULT 0,
    weight REAL,
    secret_id TEXT NOT NULL DEFAULT ''  -- a public name of the secret, which is never stored
);

-- One student's row for one assignment. The assignment is '' if no file identified it.
CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    student TEXT NOT NULL,
    assignment TEXT NOT NULL,
    submitter TEXT NOT NULL,  -- JSON
    submission_id INTEGER,  -- the submission that counts
    warning TEXT NOT NULL DEFAULT '',
    evaluation_digest TEXT NOT NULL DEFAULT '',  -- the key and submission that were last evaluated
    notes TEXT NOT NULL DEFAULT '[]',  -- JSON
    variant TEXT NOT NULL DEFAULT '',  -- JSON, unless it is the public variant
    UNIQUE (student, assignment)
);

-- Every distinct submission, including those that a later one has replaced.
CREATE TABLE submissions (
    id INTEGER PRIMARY KEY,
    entry_id INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
    digest TEXT NOT NULL,
    record TEXT NOT NULL,  -- JSON
    UNIQUE (entry_id, digest)
);

CREATE TABLE files (digest TEXT PRIMARY KEY, compressed_content BLOB NOT NULL);

CREATE TABLE grades (
    entry_id INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
    question TEXT NOT NULL,
    answer_digest TEXT NOT NULL,
    auto_score REAL,  -- NULL if a person decides
    result TEXT,  -- JSON, with each check's result; NULL for a written question
    PRIMARY KEY (entry_id, question)
);

-- Manual marks are only ever appended, so two copies of a gradebook merge by union.
CREATE TABLE marks (
    id TEXT PRIMARY KEY,
    entry_id INTEGER NOT NULL REFERENCES entries,
    question TEXT NOT NULL,  -- or a field of the whole row, which starts with a colon
    marker TEXT NOT NULL,
    points REAL,  -- in addition to those of the rubric items
    item_ids TEXT NOT NULL,  -- JSON
    comment TEXT NOT NULL,
    answer_digest TEXT NOT NULL,  -- of the answer that the marker saw
    created_at REAL NOT NULL,
    is_superseded INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX marks_by_entry ON marks (entry_id);

CREATE TABLE rubric_items (
    id TEXT PRIMARY KEY,
    assignment TEXT NOT NULL,
    question TEXT NOT NULL,
    text TEXT NOT NULL,
    points REAL NOT NULL,
    position REAL NOT NULL,
    updated_at REAL NOT NULL  -- 0 for an item as the key gives it
);

-- Each version of a row of marks.csv, against which typed changes are found.
CREATE TABLE table_rows (
    row_id TEXT PRIMARY KEY,
    entry_id INTEGER NOT NULL,
    snapshot TEXT NOT NULL,  -- JSON
    written_at REAL NOT NULL
);

-- A file with any other content has been edited, and is never overwritten.
CREATE TABLE generated_files (path TEXT NOT NULL, digest TEXT NOT NULL, PRIMARY KEY (path, digest));

CREATE TABLE ignored_files (source TEXT NOT NULL, path TEXT NOT NULL, reason TEXT NOT NULL);

CREATE TABLE changes (created_at TEXT NOT NULL, description TEXT NOT NULL);

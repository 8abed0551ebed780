-- Version 1 of the store. Each later version is a script that changes the one before.
-- Times are seconds since the epoch.

CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE chats (
    chat INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    community TEXT NOT NULL,
    zone TEXT,
    thread_count INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE members (
    chat INTEGER, sender TEXT, name TEXT NOT NULL, handle TEXT COLLATE NOCASE, PRIMARY KEY (chat, sender)
) WITHOUT ROWID;
CREATE INDEX members_by_handle ON members (chat, handle) WHERE handle IS NOT NULL;

CREATE TABLE optouts (community TEXT, sender TEXT, PRIMARY KEY (community, sender)) WITHOUT ROWID;

-- A row without a text is a command or a deleted message, kept so that a redelivery is recognised.
-- A row with a text and no thread `number` waits for the engine.
CREATE TABLE messages (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    chat INTEGER NOT NULL,
    id TEXT NOT NULL,
    time REAL NOT NULL,
    sender TEXT,
    text INTEGER,
    revision TEXT,
    reply_to TEXT,
    thread_root TEXT,
    mentions BLOB,
    bot INTEGER NOT NULL DEFAULT 0,
    number INTEGER,
    parent TEXT,
    confidence REAL,
    topic TEXT,
    topic_shift INTEGER,
    topic_score REAL,
    act TEXT,
    UNIQUE (chat, id)
);
CREATE INDEX messages_by_time ON messages (chat, time, seq, text, number);
CREATE INDEX messages_by_sender ON messages (chat, sender, time, seq, number, text) WHERE text IS NOT NULL;
CREATE INDEX messages_by_thread ON messages (chat, number) WHERE text IS NOT NULL;
CREATE INDEX messages_by_text ON messages (text) WHERE text IS NOT NULL;
CREATE INDEX messages_by_revision ON messages (chat, revision) WHERE revision IS NOT NULL;

-- See texts.py for why these two are as they are.
CREATE TABLE texts (text INTEGER PRIMARY KEY AUTOINCREMENT, body BLOB NOT NULL);
CREATE VIRTUAL TABLE search USING fts5(terms, content='', detail=none, columnsize=0);

-- `stale` counts the changes since the status and tags were worked out.
CREATE TABLE threads (
    chat INTEGER,
    number INTEGER,
    thread TEXT NOT NULL,
    topic TEXT,
    size INTEGER NOT NULL,
    last_time REAL NOT NULL,
    status TEXT,
    stale INTEGER NOT NULL DEFAULT 1,
    PRIMARY KEY (chat, number),
    UNIQUE (chat, thread)
) WITHOUT ROWID;
CREATE INDEX threads_by_time ON threads (chat, last_time, size, topic, status);
CREATE INDEX threads_stale ON threads (chat, last_time) WHERE stale > 0;

CREATE TABLE tags (
    chat INTEGER,
    tag TEXT COLLATE NOCASE,
    number INTEGER,
    PRIMARY KEY (chat, tag, number),
    FOREIGN KEY (chat, number) REFERENCES threads ON DELETE CASCADE
) WITHOUT ROWID;
CREATE INDEX tags_by_thread ON tags (chat, number);

-- Records that the engine or Kafka has yet to take. Their texts are looked up when they leave.
CREATE TABLE outbox (
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    chat INTEGER NOT NULL,
    kind TEXT NOT NULL,
    id TEXT,
    sender TEXT,
    time REAL NOT NULL
);

-- The engine's state up to the message `seq`. The padding pushes it onto overflow pages, which are never
-- moved and are zeroed when freed.
CREATE TABLE windows (
    chat INTEGER PRIMARY KEY,
    seq INTEGER NOT NULL,
    padding BLOB NOT NULL DEFAULT (zeroblob(4096)),
    state BLOB NOT NULL
);

-- The next digest covers `since` to `due`, and `sent` of its messages are already out.
CREATE TABLE digests (
    chat INTEGER PRIMARY KEY,
    minute INTEGER NOT NULL,
    since REAL NOT NULL,
    due REAL NOT NULL,
    sent INTEGER NOT NULL DEFAULT 0
);

-- From version 1 to version 2.

-- `auto_threads` is the time after which messages may get a native thread, or null if none may.
-- Threads numbered below `review_below` are to be reviewed again, when there is time.
ALTER TABLE chats ADD COLUMN open_history INTEGER NOT NULL DEFAULT 0;
ALTER TABLE chats ADD COLUMN public_answers INTEGER NOT NULL DEFAULT 0;
ALTER TABLE chats ADD COLUMN auto_threads REAL;
ALTER TABLE chats ADD COLUMN review_below INTEGER NOT NULL DEFAULT 0;

-- `corrected` says that a person chose the parent. `status` and `title`, a key of `texts`, are a person's too.
ALTER TABLE messages ADD COLUMN relayed TEXT;
ALTER TABLE messages ADD COLUMN corrected INTEGER;
ALTER TABLE messages ADD COLUMN status TEXT;
ALTER TABLE messages ADD COLUMN title INTEGER;
CREATE INDEX messages_erased ON messages (chat, number) WHERE text IS NULL AND number IS NOT NULL;
CREATE INDEX messages_marked ON messages (chat, number) WHERE status IS NOT NULL OR title IS NOT NULL;
CREATE INDEX messages_by_relayed ON messages (chat, relayed COLLATE NOCASE, time) WHERE relayed IS NOT NULL;
CREATE INDEX messages_by_root ON messages (chat, thread_root) WHERE thread_root IS NOT NULL;

-- A correction's parent and status, as JSON. Its title is looked up when it leaves.
ALTER TABLE outbox ADD COLUMN correction BLOB;

-- `weight` ranks threads for the summary of a long period.
-- `opened` is the time of the latest message on which a native thread was tried.
ALTER TABLE threads ADD COLUMN weight REAL NOT NULL DEFAULT 0;
ALTER TABLE threads ADD COLUMN opened REAL NOT NULL DEFAULT 0;
DROP INDEX threads_by_time;
CREATE INDEX threads_by_time ON threads (chat, last_time, size, topic, weight);

-- The time of the thread's first message. Someone who joined later does not see its tags.
ALTER TABLE tags ADD COLUMN since REAL NOT NULL DEFAULT 0;

CREATE TABLE tag_definitions (
    chat INTEGER, name TEXT COLLATE NOCASE, words BLOB NOT NULL, PRIMARY KEY (chat, name)
) WITHOUT ROWID;

CREATE TABLE open_questions (
    seq INTEGER PRIMARY KEY,
    chat INTEGER NOT NULL,
    number INTEGER NOT NULL,
    FOREIGN KEY (chat, number) REFERENCES threads ON DELETE CASCADE
);
CREATE INDEX open_questions_by_thread ON open_questions (chat, number);
CREATE INDEX open_questions_by_chat ON open_questions (chat);

-- When someone was first and last seen in a chat.
CREATE TABLE presence (
    chat INTEGER, sender TEXT, first REAL NOT NULL, last REAL NOT NULL, PRIMARY KEY (chat, sender)
) WITHOUT ROWID;
CREATE INDEX presence_by_sender ON presence (sender);

-- `sender` went by the id `former` from `since` to `until`.
CREATE TABLE aliases (
    sender TEXT, former TEXT, since REAL, until REAL NOT NULL, PRIMARY KEY (sender, former, since)
) WITHOUT ROWID;

-- An empty community stands for all. `via` is the id whose opt-out this one follows from.
ALTER TABLE optouts ADD COLUMN via TEXT;
CREATE INDEX optouts_by_sender ON optouts (sender);

-- When someone last asked to be forgotten. What they wrote before is not read back from the platform.
CREATE TABLE forgotten (
    community TEXT, sender TEXT, time REAL NOT NULL, PRIMARY KEY (sender, community)
) WITHOUT ROWID;

INSERT INTO presence SELECT chat, sender, min(time), max(time) FROM messages
    WHERE text IS NOT NULL GROUP BY chat, sender;
UPDATE chats SET review_below = thread_count + 1;
UPDATE threads SET stale = stale + 1 WHERE (chat, number) IN (
    SELECT chat, number FROM chats CROSS JOIN threads USING (chat) WHERE number > thread_count - 100
);

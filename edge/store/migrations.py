"""The database's schema, as the steps that make it."""

from collections.abc import Sequence

from edge.store.database import Step
from edge.store.log_migration import move_events_out

# Migration n takes a file from user_version n to n + 1. A released one is never edited.
MIGRATIONS: Sequence[Sequence[Step]] = (
    (
        "CREATE TABLE settings (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID",
        """CREATE TABLE people (
            id TEXT PRIMARY KEY, name TEXT NOT NULL UNIQUE, allowed INTEGER NOT NULL, enrolled TEXT NOT NULL)""",
        """CREATE TABLE watch_lists (
            person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE, name TEXT NOT NULL,
            PRIMARY KEY (person_id, name)) WITHOUT ROWID""",
        """CREATE TABLE source_files (
            fingerprint BLOB PRIMARY KEY,
            person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE) WITHOUT ROWID""",
        "CREATE INDEX source_files_by_person ON source_files (person_id)",
        """CREATE TABLE faces (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE, sealed BLOB NOT NULL)""",
        "CREATE INDEX faces_by_person ON faces (person_id)",
        """CREATE TABLE vectors (
            face_id INTEGER NOT NULL REFERENCES faces ON DELETE CASCADE, producer TEXT NOT NULL,
            sealed BLOB NOT NULL, PRIMARY KEY (face_id, producer))""",
        """CREATE TABLE events (
            seq INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, event_type TEXT NOT NULL,
            is_alarm INTEGER NOT NULL, json TEXT NOT NULL)""",
        "CREATE INDEX alarms ON events (seq) WHERE is_alarm",
    ),
    (
        "ALTER TABLE people ADD COLUMN suspended INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE people ADD COLUMN valid_from TEXT",
        "ALTER TABLE people ADD COLUMN valid_until TEXT",
        """CREATE TABLE groups (
            name TEXT PRIMARY KEY, hours TEXT NOT NULL, on_holidays INTEGER NOT NULL, time_zone TEXT) WITHOUT ROWID""",
        """CREATE TABLE memberships (
            person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
            group_name TEXT NOT NULL REFERENCES groups ON DELETE CASCADE,
            PRIMARY KEY (person_id, group_name)) WITHOUT ROWID""",
        "CREATE TABLE holidays (first TEXT, last TEXT, name TEXT NOT NULL, PRIMARY KEY (first, last)) WITHOUT ROWID",
        "CREATE TABLE severities (name TEXT PRIMARY KEY, severity TEXT NOT NULL) WITHOUT ROWID",
        """CREATE TABLE cards (
            digest BLOB PRIMARY KEY, person_id TEXT NOT NULL REFERENCES people ON DELETE CASCADE) WITHOUT ROWID""",
        "CREATE INDEX cards_by_person ON cards (person_id)",
        "CREATE TABLE commands (role TEXT, id TEXT, deadline REAL NOT NULL, PRIMARY KEY (role, id)) WITHOUT ROWID",
        "CREATE INDEX commands_by_deadline ON commands (deadline)",
        "CREATE INDEX events_by_type ON events (event_type)",
        "CREATE INDEX events_by_time ON events (time)",
        "CREATE INDEX events_by_name ON events (json_extract(json, '$.name'))",
        "CREATE INDEX events_by_person ON events (json_extract(json, '$.person_id'))",
        "INSERT INTO settings SELECT 'log/latest_time', coalesce(max(time), '') FROM events",
        "INSERT INTO settings SELECT 'log/bytes', coalesce(sum(length(CAST(json AS BLOB))), 0) FROM events",
        """CREATE TRIGGER event_added AFTER INSERT ON events BEGIN
            UPDATE settings SET value = value + length(CAST(new.json AS BLOB)) WHERE key = 'log/bytes'; END""",
        """CREATE TRIGGER event_dropped AFTER DELETE ON events BEGIN
            UPDATE settings SET value = value - length(CAST(old.json AS BLOB)) WHERE key = 'log/bytes'; END""",
    ),
    (
        *(f"ALTER TABLE people ADD COLUMN {name} TEXT" for name in ("consent", "consent_at", "last_seen")),
        "ALTER TABLE people ADD COLUMN unseen_since TEXT",  # by a trusted clock; null until there has been one
        "ALTER TABLE groups ADD COLUMN doors TEXT NOT NULL DEFAULT '[]'",
        "ALTER TABLE cards ADD COLUMN sealed BLOB",
        "CREATE INDEX memberships_by_group ON memberships (group_name)",
        """CREATE TABLE changes (
            seq INTEGER PRIMARY KEY AUTOINCREMENT, time TEXT NOT NULL, by TEXT NOT NULL, action TEXT NOT NULL,
            person_id TEXT, name TEXT, detail TEXT)""",
        "CREATE INDEX changes_by_person ON changes (person_id) WHERE person_id IS NOT NULL",
        "CREATE INDEX changes_by_name ON changes (name) WHERE name IS NOT NULL",
        "CREATE TABLE erased (person_id TEXT PRIMARY KEY, is_finished INTEGER NOT NULL) WITHOUT ROWID",
        "CREATE TABLE fitted_on (person_id TEXT PRIMARY KEY) WITHOUT ROWID",  # '*' for anybody
        "INSERT INTO fitted_on SELECT '*' FROM settings WHERE key GLOB 'fit/*' LIMIT 1",
        # Each answers a selection in `seq` order, without reading an event.
        *(f"DROP INDEX events_by_{name}" for name in ("type", "time", "name", "person")),
        "CREATE INDEX events_by_event_type ON events (event_type, seq, time)",
        *(
            f"""CREATE INDEX events_by_{key} ON events (json_extract(json, '$.{key}'), event_type, seq, time)
                WHERE json_extract(json, '$.{key}') IS NOT NULL"""
            for key in ("name", "person_id", "card_holder")
        ),
        # The times in each run of 1,024 events, which narrow a search by time to a range of `seq`.
        "CREATE TABLE spans (run INTEGER PRIMARY KEY, earliest TEXT NOT NULL, latest TEXT NOT NULL)",
        "INSERT INTO spans SELECT seq / 1024, min(time), max(time) FROM events GROUP BY 1",
        """CREATE TRIGGER span_widened AFTER INSERT ON events BEGIN
            INSERT INTO spans VALUES (new.seq / 1024, new.time, new.time)
            ON CONFLICT DO UPDATE SET earliest = min(earliest, new.time), latest = max(latest, new.time); END""",
        """CREATE TRIGGER span_dropped AFTER DELETE ON events WHEN old.seq % 1024 = 1023 BEGIN
            DELETE FROM spans WHERE run = old.seq / 1024; END""",
        """CREATE TRIGGER event_edited AFTER UPDATE OF json ON events BEGIN
            UPDATE settings SET value = value + length(CAST(new.json AS BLOB)) - length(CAST(old.json AS BLOB))
            WHERE key = 'log/bytes'; END""",
        """UPDATE people SET last_seen = (SELECT max(time) FROM events
            WHERE json_extract(json, '$.person_id') = +people.id AND event_type IN ('identified', 'granted'))""",
        # For sharing. A person's stamp is drawn anew whenever anything of theirs changes.
        "ALTER TABLE people ADD COLUMN stamp BLOB",
        "UPDATE people SET stamp = randomblob(16)",
        "CREATE TABLE published (topic TEXT PRIMARY KEY, stamp BLOB) WITHOUT ROWID",
        "CREATE TABLE followers (device TEXT PRIMARY KEY, version INTEGER, condition TEXT) WITHOUT ROWID",
        "INSERT INTO settings VALUES ('edits', 0)",
        *(
            f"""CREATE TRIGGER stamp_{table}_{change.split()[0].lower()} AFTER {change} ON {table} BEGIN
                UPDATE people SET stamp = randomblob(16) WHERE id = {person}; END"""
            for table, change, person in (
                ("people", "INSERT", "new.id"),
                ("people", "UPDATE OF name, allowed, suspended, valid_from, valid_until, consent", "new.id"),
                *((table, "INSERT", "new.person_id") for table in ("faces", "cards", "memberships", "watch_lists")),
                *((table, "DELETE", "old.person_id") for table in ("faces", "cards", "memberships", "watch_lists")),
            )
        ),
        *(
            f"""CREATE TRIGGER count_{table}_{change.split()[0].lower()} AFTER {change} ON {table} BEGIN
                UPDATE settings SET value = value + 1 WHERE key = 'edits'; END"""
            for table, update in (
                *(("people", "UPDATE OF stamp"), ("erased", "UPDATE OF person_id")),
                *((table, "UPDATE") for table in ("groups", "holidays", "severities")),
            )
            for change in ("INSERT", "DELETE", update)
        ),
    ),
    (
        # A calibration has one threshold, where it had one for each view of the face.
        "DELETE FROM settings WHERE key GLOB 'derived/*'",
        """UPDATE settings SET value = json_set(
            json_remove(CAST(value AS TEXT), '$.thresholds', '$.surely_same', '$.surely_different'),
            '$.threshold', json_extract(CAST(value AS TEXT), '$.thresholds.whole')) WHERE key GLOB 'calibration/*'""",
        # The event log gets a file of its own, and holds ids of these in place of names.
        """CREATE TABLE names (
            id INTEGER PRIMARY KEY AUTOINCREMENT, person_id TEXT NOT NULL, name TEXT NOT NULL,
            UNIQUE (person_id, name))""",
        "CREATE INDEX names_by_name ON names (name)",
        "INSERT INTO names SELECT NULL, id, name FROM people",
        *(
            f"""CREATE TRIGGER name_{change.split()[0].lower()} AFTER {change} ON people
                WHEN NOT EXISTS (SELECT 1 FROM names WHERE person_id = new.id AND name = new.name) BEGIN
                INSERT INTO names VALUES (NULL, new.id, new.name); END"""
            for change in ("INSERT", "UPDATE OF name")
        ),
        move_events_out,
    ),
)

-- Version 1 of a store in PostgreSQL. It knows entries, logs and leases, and nothing of what they mean.

CREATE SCHEMA algal;

CREATE TABLE algal.version (version bigint NOT NULL);
INSERT INTO algal.version VALUES (1);

-- The server's clock is the only one that is ever compared.
CREATE FUNCTION algal.now_ms() RETURNS bigint LANGUAGE sql
RETURN floor(date_part('epoch', clock_timestamp()) * 1000);

-- A shelf has no row of its own: it is there while something is on it.
CREATE TABLE algal.entries (
    shelf text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL, -- record, blob, log, mark or shelf
    name text COLLATE "C" NOT NULL,
    bytes bytea NOT NULL,
    lines bigint NOT NULL DEFAULT 0, -- of a log
    written_ms bigint NOT NULL DEFAULT algal.now_ms(),
    PRIMARY KEY (shelf, kind, name)
) WITH (fillfactor = 80);

CREATE TABLE algal.lines (
    shelf text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    number bigint NOT NULL,
    bytes bytea NOT NULL,
    PRIMARY KEY (shelf, name, number)
);

-- Transactions that notify commit one at a time, so only the shelves that somebody has watched are announced.
CREATE TABLE algal.watched (shelf text COLLATE "C" PRIMARY KEY);

CREATE FUNCTION algal.watch(shelves text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO algal.watched SELECT unnest(shelves) ORDER BY 1 ON CONFLICT DO NOTHING;
    IF FOUND THEN
        -- Outlast the writers that have already decided to say nothing.
        LOCK TABLE algal.entries IN SHARE MODE;
    END IF;
    LISTEN algal;
END $$;

CREATE FUNCTION algal.announce(_shelf text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_notify('algal', shelf) FROM algal.watched WHERE shelf = _shelf;
END $$;

-- The log's own row counts its lines. Its lock puts writers in order, so no reader ever sees a gap.
CREATE FUNCTION algal.append(_shelf text, _name text, _bytes bytea) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    _number bigint;
BEGIN
    INSERT INTO algal.entries AS e (shelf, kind, name, bytes, lines) VALUES (_shelf, 'log', _name, '', 1)
    ON CONFLICT (shelf, kind, name) DO UPDATE SET lines = e.lines + 1, written_ms = excluded.written_ms
    RETURNING e.lines INTO _number;
    INSERT INTO algal.lines VALUES (_shelf, _name, _number, _bytes);
    IF _number = 1 THEN
        PERFORM algal.announce(_shelf);
    END IF;
END $$;

CREATE FUNCTION algal.apply(actions text[], shelves text[], kinds text[], names text[], contents bytea[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    c record;
BEGIN
    -- Every batch locks its rows in the same order, so two cannot deadlock.
    FOR c IN
        SELECT * FROM unnest(actions, shelves, kinds, names, contents)
            WITH ORDINALITY AS change (action, shelf, kind, name, bytes, place)
        ORDER BY shelf COLLATE "C", kind COLLATE "C", name COLLATE "C", place
    LOOP
        CASE c.action
        WHEN 'append' THEN
            PERFORM algal.append(c.shelf, c.name, c.bytes);
            CONTINUE;
        WHEN 'delete' THEN
            DELETE FROM algal.entries WHERE shelf = c.shelf AND kind = c.kind AND name = c.name;
            IF c.kind = 'log' THEN
                DELETE FROM algal.lines WHERE shelf = c.shelf AND name = c.name;
            END IF;
            CONTINUE;
        WHEN 'create' THEN
            INSERT INTO algal.entries (shelf, kind, name, bytes) VALUES (c.shelf, c.kind, c.name, c.bytes)
            ON CONFLICT DO NOTHING;
        ELSE
            -- Bytes that are there already are not written again, but the time is: it keeps them from `store gc`.
            INSERT INTO algal.entries AS e (shelf, kind, name, bytes) VALUES (c.shelf, c.kind, c.name, c.bytes)
            ON CONFLICT (shelf, kind, name) DO UPDATE
            SET bytes = CASE e.bytes WHEN excluded.bytes THEN e.bytes ELSE excluded.bytes END,
                written_ms = excluded.written_ms;
        END CASE;
        IF FOUND THEN
            PERFORM algal.announce(c.shelf);
        END IF;
    END LOOP;
END $$;

-- The shelves within one, found by a hop through the index for each and not by reading what is on them.
CREATE FUNCTION algal.inner_shelves(_shelf text) RETURNS SETOF text LANGUAGE plpgsql STABLE AS $$
DECLARE
    reached text := _shelf || '/';
BEGIN
    LOOP
        SELECT shelf INTO reached FROM algal.entries WHERE shelf > reached ORDER BY shelf LIMIT 1;
        EXIT WHEN NOT FOUND OR NOT starts_with(reached, _shelf || '/');
        RETURN NEXT split_part(substr(reached, length(_shelf) + 2), '/', 1);
    END LOOP;
END $$;

-- A lease is an advisory lock of the session. Beside it goes a shared lock whose two keys spell the time at which it
-- was taken, so that pg_locks tells how long the oldest work has been under way.
CREATE FUNCTION algal.lock_key(name text) RETURNS bigint LANGUAGE sql
RETURN hashtextextended(name COLLATE "C", 0);

CREATE FUNCTION algal.take_lease(name text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    since bigint := algal.now_ms();
BEGIN
    IF NOT pg_try_advisory_lock(algal.lock_key(name)) THEN
        RETURN NULL;
    END IF;
    PERFORM pg_advisory_lock_shared((since >> 31)::int, (since & 2147483647)::int);
    RETURN since;
END $$;

CREATE FUNCTION algal.release_lease(name text, since bigint) RETURNS boolean LANGUAGE sql
RETURN pg_advisory_unlock(algal.lock_key(name))
    AND pg_advisory_unlock_shared((since >> 31)::int, (since & 2147483647)::int);

CREATE FUNCTION algal.oldest_lease() RETURNS bigint LANGUAGE sql
RETURN (
    SELECT min((classid::bigint << 31) + objid::bigint) FROM pg_locks
    WHERE locktype = 'advisory' AND objsubid = 2 AND mode = 'ShareLock'
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
);

-- Leases the first mark after `reached` that is free. A session can take its own locks again, so it names those.
CREATE FUNCTION algal.claim(_shelf text, INOUT reached text, held text[], OUT since bigint, OUT passed_over boolean)
LANGUAGE plpgsql AS $$
BEGIN
    passed_over := false;
    LOOP
        SELECT name INTO reached FROM algal.entries WHERE shelf = _shelf AND kind = 'mark' AND name > reached
        ORDER BY name LIMIT 1;
        EXIT WHEN NOT FOUND;
        IF _shelf || '/' || reached <> ALL (held) THEN
            since := algal.take_lease(_shelf || '/' || reached);
            EXIT WHEN since IS NOT NULL;
        END IF;
        passed_over := true;
    END LOOP;
END $$;

-- A row that is locked is being written, and so is in use.
CREATE FUNCTION algal.discard(shelves text[], kinds text[], names text[], before_ms bigint)
RETURNS SETOF bigint LANGUAGE plpgsql AS $$
DECLARE
    k record;
BEGIN
    FOR k IN SELECT * FROM unnest(shelves, kinds, names) WITH ORDINALITY AS key (shelf, kind, name, place) LOOP
        PERFORM FROM algal.entries WHERE shelf = k.shelf AND kind = k.kind AND name = k.name AND written_ms < before_ms
        FOR UPDATE SKIP LOCKED;
        CONTINUE WHEN NOT FOUND;
        PERFORM algal.apply('{delete}', ARRAY[k.shelf], ARRAY[k.kind], ARRAY[k.name], '{""}');
        RETURN NEXT k.place - 1;
    END LOOP;
END $$;

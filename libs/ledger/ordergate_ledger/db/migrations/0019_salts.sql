-- Goes into the digests of an event's free text, and is erased with that text. Older events have none.
ALTER TABLE events ADD COLUMN salt uuid;
ALTER TABLE events ALTER COLUMN salt SET DEFAULT gen_random_uuid();

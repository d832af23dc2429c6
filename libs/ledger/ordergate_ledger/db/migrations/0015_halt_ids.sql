-- A resume names a halt by its id, which is new each time that anyone asks for the halt.
ALTER TABLE halts ADD COLUMN id text NOT NULL
    DEFAULT 'halt_' || right(gen_random_uuid()::text, 12);
-- The runs that it ended, since it last came into force.
ALTER TABLE halts ADD COLUMN run_ids text[] NOT NULL DEFAULT '{}';

-- Who edited a request's proposal, when, and how.
ALTER TABLE approvals ADD COLUMN amendments jsonb NOT NULL DEFAULT '[]';
-- Revoking a user takes their votes off the open requests.
UPDATE approvals SET votes = ARRAY(
    SELECT vote FROM unnest(votes) WITH ORDINALITY AS cast_votes (vote, place)
    WHERE vote NOT IN (SELECT name FROM users WHERE revoked_at IS NOT NULL) ORDER BY place)
WHERE status = 'pending';

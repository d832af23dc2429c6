-- Who edited a request's proposal, when, and how.
ALTER TABLE approvals ADD COLUMN amendments jsonb NOT NULL DEFAULT '[]';
-- Revoking a user takes their votes off the open requests.
UPDATE approvals SET votes = array_remove(votes, name) FROM users
WHERE status = 'pending' AND name = ANY(votes) AND revoked_at IS NOT NULL;

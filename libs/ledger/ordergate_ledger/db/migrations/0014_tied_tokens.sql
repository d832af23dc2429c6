-- A token that is tied to an agent never approves, nor adds a user who could.
INSERT INTO events (kind, actor, detail)
SELECT 'user_demoted', 'ordergate', json_build_object('name', name, 'was', role, 'role', 'trader')
FROM users WHERE agents IS NOT NULL AND role IN ('approver', 'admin') ORDER BY seq;
-- Their votes come off the open requests.
INSERT INTO events (run_id, kind, actor, detail)
SELECT run_id, 'vote_voided', 'ordergate',
       json_build_object('detail', 'the token of ' || name || ' is tied to agents')
FROM approvals JOIN users ON name = ANY(votes)
WHERE status = 'pending' AND agents IS NOT NULL ORDER BY run_id, name;
UPDATE approvals SET votes = ARRAY(
    SELECT vote FROM unnest(votes) WITH ORDINALITY AS cast_votes (vote, place)
    WHERE vote NOT IN (SELECT name FROM users WHERE agents IS NOT NULL) ORDER BY place)
WHERE status = 'pending';
UPDATE users SET role = 'trader' WHERE agents IS NOT NULL AND role IN ('approver', 'admin');
ALTER TABLE users ADD CHECK (agents IS NULL OR role IN ('viewer', 'trader'));

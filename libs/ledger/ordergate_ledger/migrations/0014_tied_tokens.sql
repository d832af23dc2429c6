-- A token that is tied to an agent never approves, nor adds a user who could.
INSERT INTO events (kind, actor, detail)
SELECT 'user_demoted', 'ordergate', json_build_object('name', name, 'was', role, 'role', 'trader')
FROM users WHERE agents IS NOT NULL AND role IN ('approver', 'admin') ORDER BY seq;
UPDATE users SET role = 'trader' WHERE agents IS NOT NULL AND role IN ('approver', 'admin');
ALTER TABLE users ADD CHECK (agents IS NULL OR role IN ('viewer', 'trader'));

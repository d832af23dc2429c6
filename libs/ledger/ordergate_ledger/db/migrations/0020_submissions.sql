-- By id, whether each decision on a request has counted. One that is here cannot count again.
ALTER TABLE approvals ADD COLUMN submissions json NOT NULL DEFAULT '{}';

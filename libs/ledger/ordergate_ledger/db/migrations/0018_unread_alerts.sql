-- Set when an alert fires, and cleared when its user dismisses the news.
ALTER TABLE alerts ADD COLUMN unread boolean NOT NULL DEFAULT false;
CREATE INDEX alerts_unread ON alerts ("user", fired_at) WHERE unread;

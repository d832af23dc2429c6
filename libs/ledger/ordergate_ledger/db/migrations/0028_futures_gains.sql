-- Whether an account's cash is known to leave out the gains of its open futures.

ALTER TABLE reconciliations ADD cash_lacks_gains boolean NOT NULL DEFAULT false;

"""Books a broker's statement, without what the journal already has."""

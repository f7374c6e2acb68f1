"""Search of messages: the query, the index, the ranking, and keeping the index up to date."""

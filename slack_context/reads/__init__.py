"""The kinds of read, and the steps that they share."""

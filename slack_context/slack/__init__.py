"""All input and output: replies, names and downloads."""

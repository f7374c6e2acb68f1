"""The command line. The gateway never imports it."""

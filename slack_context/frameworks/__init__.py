"""One module for each agent framework. Only that module imports it."""

"""Run each as `uv run python -m benchmarks.NAME`. docs/benchmarks.md has the method and the figures."""

"""Speed, memory and alert quality, measured beside the alternatives: `python -m benchmarks`."""

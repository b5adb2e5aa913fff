"""From bytes and tables to batches of checked events."""

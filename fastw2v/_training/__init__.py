"""Settings, sampling tables and the epoch loop around the compiled engine."""

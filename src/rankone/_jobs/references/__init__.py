"""The parts of a systematic review: its files, its duplicates, its two stages, and its flow."""

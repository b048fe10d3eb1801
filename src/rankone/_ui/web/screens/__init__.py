"""What each screen shows, as plain data. A person is shown only what `Snapshot.seen_by` lets them see."""

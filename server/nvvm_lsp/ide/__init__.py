"""Editor features, in offsets and plain data."""

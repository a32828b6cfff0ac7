"""What can be proved about a value without running anything. The analyses of whole functions share it."""

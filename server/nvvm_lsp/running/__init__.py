"""From a file and a launch to a simulated run, and from its faults back to the ops."""

"""What watches the machine. A checker is told of accesses and of order, and knows no instruction."""

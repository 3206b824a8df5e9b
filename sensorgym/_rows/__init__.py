"""What each row has at the current step. A row is one observer: an agent in a world."""

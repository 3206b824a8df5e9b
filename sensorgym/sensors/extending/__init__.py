"""What users build sensors and modifiers on that serve all rows in one call."""

"""What every step is made of: specs, sensors, modifiers, batches and the suite."""

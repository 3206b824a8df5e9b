"""Takes the place of a Unity executable, which ML-Agents calls a player, for its trainer."""

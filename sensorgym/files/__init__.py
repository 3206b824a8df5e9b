"""Sensor files, which list sensors as TOML, and layout files, which guard a trained policy."""

from sensorgym.core.sensor_file import load_sensors
from sensorgym.files.layouts import check_layout, save_layout
from sensorgym.files.sensors import save_sensors

__all__ = ["check_layout", "load_sensors", "save_layout", "save_sensors"]

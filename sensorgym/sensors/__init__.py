"""Sensors, and what is needed to write one."""

from sensorgym.sensors import delay as delay  # The modifiers register themselves with Sensor.
from sensorgym.sensors import every as every
from sensorgym.sensors import noise as noise
from sensorgym.sensors.base import Sensor
from sensorgym.sensors.buffer import BufferSensor
from sensorgym.sensors.camera import CameraSensor
from sensorgym.sensors.concat import ConcatSensor
from sensorgym.sensors.conformance import check_sensor
from sensorgym.sensors.enums import EnumSensor
from sensorgym.sensors.grid import GridSensor
from sensorgym.sensors.image import ImageSensor
from sensorgym.sensors.lidar import LidarSensor
from sensorgym.sensors.members import Observable, observable
from sensorgym.sensors.nearest import NearestSensor
from sensorgym.sensors.observables import ObservableSensor
from sensorgym.sensors.raw import RawSensor
from sensorgym.sensors.rays import RayPerceptionSensor
from sensorgym.sensors.spec import DimensionProperty, ObservationSpec, ObservationType
from sensorgym.sensors.stack import StackingSensor
from sensorgym.sensors.statistics import Statistics
from sensorgym.sensors.suite import SensorSuite
from sensorgym.sensors.vector import VectorSensor
from sensorgym.sensors.writer import ObservationWriter
from sensorgym.sources import Step

__all__ = [
    "BufferSensor",
    "CameraSensor",
    "ConcatSensor",
    "DimensionProperty",
    "EnumSensor",
    "GridSensor",
    "ImageSensor",
    "LidarSensor",
    "NearestSensor",
    "Observable",
    "ObservableSensor",
    "ObservationSpec",
    "ObservationType",
    "ObservationWriter",
    "RawSensor",
    "RayPerceptionSensor",
    "Sensor",
    "SensorSuite",
    "StackingSensor",
    "Statistics",
    "Step",
    "VectorSensor",
    "check_sensor",
    "observable",
]

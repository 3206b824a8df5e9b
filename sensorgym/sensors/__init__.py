"""Sensors, and what is needed to write one."""

from sensorgym._base.public import publish
from sensorgym.sensors.base import Sensor
from sensorgym.sensors.concat import ConcatSensor
from sensorgym.sensors.extending.batch import Batch
from sensorgym.sensors.extending.conformance import check_sensor
from sensorgym.sensors.extending.modifier import Modifier
from sensorgym.sensors.extending.queries import Hits
from sensorgym.sensors.extending.sensor import BatchSensor
from sensorgym.sensors.modifiers import (  # noqa: F401  They register themselves.
    bias,
    clip,
    delay,
    dropout,
    every,
    map,
    noise,
    scale,
    select,
)
from sensorgym.sensors.modifiers.stack import StackingSensor
from sensorgym.sensors.overlay import Overlay
from sensorgym.sensors.spatial.body import BodySensor
from sensorgym.sensors.spatial.camera import CameraSensor
from sensorgym.sensors.spatial.first_person import FirstPersonSensor
from sensorgym.sensors.spatial.grid import GridSensor
from sensorgym.sensors.spatial.heights import HeightScanSensor
from sensorgym.sensors.spatial.joints import JointSensor
from sensorgym.sensors.spatial.lidar import LidarSensor
from sensorgym.sensors.spatial.nearest import NearestSensor
from sensorgym.sensors.spatial.rays import RayPerceptionSensor
from sensorgym.sensors.spec import DimensionProperty, ObservationSpec, ObservationType
from sensorgym.sensors.standalone import SensorSuite
from sensorgym.sensors.statistics import Statistics
from sensorgym.sensors.values.buffer import BufferSensor
from sensorgym.sensors.values.enums import EnumSensor
from sensorgym.sensors.values.image import ImageSensor
from sensorgym.sensors.values.members import Observable, observable
from sensorgym.sensors.values.observables import ObservableSensor
from sensorgym.sensors.values.raw import RawSensor
from sensorgym.sensors.values.vector import VectorSensor
from sensorgym.sensors.writer import ObservationWriter
from sensorgym.sources import Step

__all__ = [
    "Batch",
    "BatchSensor",
    "BodySensor",
    "BufferSensor",
    "CameraSensor",
    "ConcatSensor",
    "DimensionProperty",
    "EnumSensor",
    "FirstPersonSensor",
    "GridSensor",
    "HeightScanSensor",
    "Hits",
    "ImageSensor",
    "JointSensor",
    "LidarSensor",
    "Modifier",
    "NearestSensor",
    "Observable",
    "ObservableSensor",
    "ObservationSpec",
    "ObservationType",
    "ObservationWriter",
    "Overlay",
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
publish(globals())

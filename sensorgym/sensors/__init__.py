"""Sensors, and what is needed to write one."""

from sensorgym._base.public import publish
from sensorgym.core.batch import Batch
from sensorgym.core.batch_sensor import BatchSensor
from sensorgym.core.conformance import check_sensor
from sensorgym.core.modifier import Modifier
from sensorgym.core.overlay import Overlay
from sensorgym.core.queries import Hits
from sensorgym.core.sensor import Sensor
from sensorgym.core.sensor_suite import SensorSuite
from sensorgym.core.spec import DimensionProperty, ObservationSpec, ObservationType
from sensorgym.core.statistics import Statistics
from sensorgym.core.writer import ObservationWriter
from sensorgym.modifiers.stack import StackingSensor
from sensorgym.sensors._members import Observable, observable
from sensorgym.sensors.body import BodySensor
from sensorgym.sensors.buffer import BufferSensor
from sensorgym.sensors.camera import CameraSensor
from sensorgym.sensors.concat import ConcatSensor
from sensorgym.sensors.contacts import ContactSensor
from sensorgym.sensors.enums import EnumSensor
from sensorgym.sensors.first_person import FirstPersonSensor
from sensorgym.sensors.grid import GridSensor
from sensorgym.sensors.heights import HeightScanSensor
from sensorgym.sensors.image import ImageSensor
from sensorgym.sensors.joints import JointSensor
from sensorgym.sensors.lidar import LidarSensor
from sensorgym.sensors.mujoco import MujocoSensor
from sensorgym.sensors.nearest import NearestSensor
from sensorgym.sensors.observables import ObservableSensor
from sensorgym.sensors.raw import RawSensor
from sensorgym.sensors.rays import RayPerceptionSensor
from sensorgym.sensors.text import TextSensor
from sensorgym.sensors.vector import VectorSensor
from sensorgym.sources.paths import Step

__all__ = [
    "Batch",
    "BatchSensor",
    "BodySensor",
    "BufferSensor",
    "CameraSensor",
    "ConcatSensor",
    "ContactSensor",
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
    "MujocoSensor",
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
    "TextSensor",
    "VectorSensor",
    "check_sensor",
    "observable",
]
publish(globals())

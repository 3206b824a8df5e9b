"""What `Batch.world` gives, and the arguments of its queries. The built-in sensors use these."""

from sensorgym.scene._geometry.storage.tables import OUTSIDE
from sensorgym.scene.features import FeatureColumns
from sensorgym.scene.hits import NO_SHAPE, QueryResults
from sensorgym.scene.lens import Lens
from sensorgym.scene.patterns import CellPattern, Mount, RayPattern, Sector
from sensorgym.scene.probes import Probe
from sensorgym.scene.tags import MISSED, UNLISTED, TagFilter
from sensorgym.scene.world import World
from sensorgym.scene.world2d import World2D
from sensorgym.scene.world3d import Cone, Pinhole, Scan, World3D

__all__ = [
    "MISSED",
    "NO_SHAPE",
    "OUTSIDE",
    "UNLISTED",
    "CellPattern",
    "Cone",
    "FeatureColumns",
    "Lens",
    "Mount",
    "Pinhole",
    "Probe",
    "QueryResults",
    "RayPattern",
    "Scan",
    "Sector",
    "TagFilter",
    "World",
    "World2D",
    "World3D",
]

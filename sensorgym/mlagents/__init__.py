"""Exchange observations, demonstrations and policies with Unity ML-Agents."""

from sensorgym.mlagents.demonstration import Demonstration, Episode
from sensorgym.mlagents.export import export_minari
from sensorgym.mlagents.observations import from_proto, to_proto
from sensorgym.mlagents.png import PngEncoder, decode_png
from sensorgym.mlagents.policy import OnnxPolicy
from sensorgym.mlagents.reader import DemoReader, read_demo
from sensorgym.mlagents.recorder import RecordDemonstration
from sensorgym.mlagents.summary import describe_demo

__all__ = [
    "DemoReader",
    "Demonstration",
    "Episode",
    "OnnxPolicy",
    "PngEncoder",
    "RecordDemonstration",
    "decode_png",
    "describe_demo",
    "export_minari",
    "from_proto",
    "read_demo",
    "to_proto",
]

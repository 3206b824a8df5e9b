"""Exchange observations, demonstrations and policies with Unity ML-Agents, and train with it."""

from sensorgym._base.public import publish
from sensorgym.mlagents.demo.demonstration import Demonstration, Episode
from sensorgym.mlagents.demo.export import export_minari
from sensorgym.mlagents.demo.reader import DemoReader, read_demo
from sensorgym.mlagents.demo.summary import describe_demo
from sensorgym.mlagents.onnx.policy import OnnxPolicy
from sensorgym.mlagents.player.serving import serve
from sensorgym.mlagents.recorder import RecordDemonstration
from sensorgym.mlagents.wire.observations import from_proto, to_proto
from sensorgym.mlagents.wire.png import PngEncoder, decode_png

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
    "serve",
    "to_proto",
]
publish(globals())

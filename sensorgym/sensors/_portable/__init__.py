"""How the sensors that read values read the arrays of other libraries."""

from typing import Any

from sensorgym.core.batch import Batch
from sensorgym.core.batch_sensor import BatchSensor
from sensorgym.sensors._portable.fields import FieldsForm
from sensorgym.sensors._portable.form import Constant, Form
from sensorgym.sensors._portable.image import ImageForm
from sensorgym.sensors._portable.raw import RawForm
from sensorgym.sensors.enums import EnumSensor
from sensorgym.sensors.image import ImageSensor
from sensorgym.sensors.raw import RawSensor
from sensorgym.sensors.vector import VectorSensor

_FORMS: dict[type[BatchSensor], type[Form]] = {
    VectorSensor: FieldsForm,
    EnumSensor: FieldsForm,
    RawSensor: RawForm,
    ImageSensor: ImageForm,
}


def portable_form(sensor: BatchSensor, batch: Batch, xp: Any, constant: Constant) -> Form:
    """The portable form of a sensor's ``write_batch``. It raises if there is none."""
    for kind, form in _FORMS.items():  # A subclass that only changes defaults reads the same way.
        if isinstance(sensor, kind) and type(sensor).write_batch is kind.write_batch:
            return form(sensor, batch, xp, constant)
    raise batch.error(
        "it runs on NumPy alone. Other libraries' arrays are read by VectorSensor, RawSensor, "
        "EnumSensor and ImageSensor."
    )

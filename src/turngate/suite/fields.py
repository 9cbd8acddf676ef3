"""The two kinds of pydantic model, and the scalar types that suites use."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, Strict


class Spec(BaseModel):
    """Something a user writes. An unknown key is an error, or its check would never run."""

    # Validators are built on first use: most commands need only a few of them.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True, allow_inf_nan=False)


class Record(BaseModel):
    """Something Turngate writes. Unknown keys are passed over, so that fields can be added."""

    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)


Flag = Annotated[bool, Strict()]
Count = Annotated[int, Strict(), Field(ge=0)]
PositiveCount = Annotated[int, Strict(), Field(ge=1)]
Amount = Annotated[float, Strict(), Field(ge=0)]
Seconds = Annotated[float, Strict(), Field(gt=0)]
Fraction = Annotated[float, Strict(), Field(ge=0, le=1)]
NonBlank = Annotated[str, Field(pattern=r"\S")]
Reference = Annotated[str, Field(pattern=r"^.+:[^:\s]+$")]

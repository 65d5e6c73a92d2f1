"""Errors that the user can mend. Each message names the cause and stands without a traceback."""


class PerceptionError(ValueError):
    """The base of every error below."""


class FrameError(PerceptionError):
    """A cloud, image or recording cannot be read. The stage still takes the next frame."""


class SettingError(PerceptionError):
    """A setting, or a file of settings, is wrong."""


class ModelError(PerceptionError):
    """A model is missing, damaged or not of the kind that the stage needs."""


class DeviceError(PerceptionError):
    """CUDA was asked for and cannot be used."""


def describe(error: Exception) -> str:
    """For a log. Only our own errors stand without their type."""
    return str(error) if isinstance(error, PerceptionError) else f"{type(error).__name__}: {error}"

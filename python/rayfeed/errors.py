"""The exceptions and warnings. Each message names the cause and the remedy."""


class Error(Exception):
    """Any failure of rayfeed."""


class ArgumentError(Error, ValueError):
    """An argument makes no sense, or is past a limit."""


class FileError(Error, OSError):
    """The system could not open, read or write a file."""


class NotAStoreError(Error):
    """The file is something else."""


class DamagedError(Error):
    """The store or checkpoint is truncated or fails a checksum."""


class UnsupportedError(Error):
    """It takes a later release of rayfeed, or of a package that it uses."""


class OutOfMemoryError(Error, MemoryError):
    """Memory or threads ran out, on the host or the device."""


class BudgetError(Error):
    """The budget, or the room for samples, is too small."""


class DeviceError(Error):
    """There is no such GPU, or CUDA failed."""


class GraphCaptureError(DeviceError):
    """The call came while a CUDA graph was being captured, and changed nothing."""


class MismatchError(Error):
    """The saved state belongs to another stream, grid or store."""


class ClosedError(Error, ValueError):
    """The object was closed, or was opened before a fork."""


class PackError(Error):
    """packimages refused the dataset or the options."""


class CPUFallbackWarning(UserWarning):
    """No device was named, and the CPU is used although the machine has a GPU."""


class NoEffectWarning(UserWarning):
    """An attribute that was set, or a tensor's need for a gradient, has no effect on rayfeed."""

"""Protocols: each makes the splits that all methods share."""

from facesub.options import Registry
from facesub.protocols.base import Protocol
from facesub.protocols.generated import First, KFold, LeaveOneOut, Random
from facesub.protocols.given import FeretProtocol, Lists, SplitFiles
from facesub.protocols.select import Select

PROTOCOLS = Registry[Protocol](
    "protocol", Random, First, KFold, LeaveOneOut, FeretProtocol, Lists, SplitFiles, Select, default="random"
)

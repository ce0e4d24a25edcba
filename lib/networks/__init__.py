"""Feedforward and convolutional neural networks, and the algorithms that train them."""

from lib.networks._quickprop import quickprop
from lib.networks.cascade import CascadeCorrelationClassifier
from lib.networks.codes import OutputCodes
from lib.networks.estimators import NetworkClassifier, NetworkRegressor
from lib.networks.kalman import KalmanFilter
from lib.networks.layers import Convolution, Dense, Subsampling
from lib.networks.sequential import Sequential
from lib.networks.shortcuts import ShortcutNetwork
from lib.networks.targets import one_hot
from lib.networks.time_delay import center_in_window, glue_modules, time_delay_network
from lib.networks.training import train

__all__ = [
    "CascadeCorrelationClassifier",
    "Convolution",
    "Dense",
    "KalmanFilter",
    "NetworkClassifier",
    "NetworkRegressor",
    "OutputCodes",
    "Sequential",
    "ShortcutNetwork",
    "Subsampling",
    "center_in_window",
    "glue_modules",
    "one_hot",
    "quickprop",
    "time_delay_network",
    "train",
]

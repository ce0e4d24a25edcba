"""Computer vision: random fields, object detection, descriptors and data augmentation."""

from lib.vision.cascade import Cascade, rectangle_features
from lib.vision.deskewing import straighten
from lib.vision.distortions import distort, random_distortions
from lib.vision.eigenfaces import Eigenfaces
from lib.vision.encodings import bag_of_words, fisher_vectors
from lib.vision.frame import Frame
from lib.vision.gradients import gradient_histograms
from lib.vision.graph_cuts import exact_map
from lib.vision.manifold_learning import isomap, locally_linear
from lib.vision.random_fields import anneal, icm, marginals, sample_field
from lib.vision.roads import RoadCamera
from lib.vision.scenes import clutter, random_crops
from lib.vision.wavelet_histograms import WaveletHistograms
from lib.vision.windows import crop, face_windows, integral_image, scan, standardize

__all__ = [
    "Cascade",
    "Eigenfaces",
    "Frame",
    "RoadCamera",
    "WaveletHistograms",
    "anneal",
    "bag_of_words",
    "clutter",
    "crop",
    "distort",
    "exact_map",
    "face_windows",
    "fisher_vectors",
    "gradient_histograms",
    "icm",
    "integral_image",
    "isomap",
    "locally_linear",
    "marginals",
    "random_crops",
    "random_distortions",
    "rectangle_features",
    "sample_field",
    "scan",
    "standardize",
    "straighten",
]

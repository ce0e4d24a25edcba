"""Faces, textures and photographs, in gray levels from 0 to 1."""

import numpy as np

from lib._validation.parameters import check_option
from lib.datasets.catalog import read

#: The names that `load_image` takes. The horse is a silhouette.
IMAGES = ("astronaut", "brick", "camera", "coins", "grass", "gravel", "horse")


def load_orl() -> np.ndarray:
    """Load the ORL faces: 10 photographs of each of 40 people.

    Returns
    -------
    ndarray of shape (40, 10, 112, 92)
    """
    with np.load(read("faces/orl.npz")) as file:
        order = np.lexsort((file["shot"], file["subject"]))
        return (file["images"][order] / np.float32(255)).reshape(40, 10, 112, 92)


def load_wild_faces() -> tuple[np.ndarray, np.ndarray]:
    """Load patches of faces and of background from Labeled Faces in the Wild.

    Returns
    -------
    faces, backgrounds : ndarray of shape (100, 25, 25)
        Gray levels from 0 to 1.
    """
    with np.load(read("faces/lfw_patches.npz")) as file:
        images = file["images"] / np.float32(255**2)
        is_face = file["is_face"] == 1
    return images[is_face], images[~is_face]


def load_image(name: str) -> np.ndarray:
    """Load a grayscale image.

    Parameters
    ----------
    name : str
        One of `IMAGES`.

    Returns
    -------
    ndarray of shape (height, width)
        Gray levels from 0 to 1.

    Examples
    --------
    >>> load_image("astronaut").shape
    (512, 512)
    """
    with np.load(read(f"images/{check_option('name', name, IMAGES)}.npz")) as file:
        return np.atleast_3d(file["image"]).mean(axis=2) / (1 if name == "horse" else 255)

from .estimators import BakeoffClassifier as BakeoffClassifier
from .estimators import BakeoffRegressor as BakeoffRegressor
from .model import Model as Model
from .model import load_model as load_model
from .study import Study as Study
from .study import bakeoff as bakeoff
from .widget import Uploader as Uploader
from .widget import framed as framed

"""pyAgrum's structure learner, applied to a DataFrame."""

from tests.bayes.oracles import pyagrum


def create_pyagrum_learner(frame, template, directory, n_threads=1):
    path = directory / "samples.csv"
    frame.to_csv(path, index=False)
    learner = pyagrum.BNLearner(str(path), template)
    learner.useNoPrior()
    learner.setNumberOfThreads(n_threads)
    return learner


def learn_pyagrum_arcs(learner):
    return [tuple(map(learner.nameFromId, arc)) for arc in learner.learnDAG().arcs()]

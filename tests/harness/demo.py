"""A quick stand-in for the model that `pincom demo` trains."""

from pincom import PINComClassifier, save_classifier
from pincom.workflows.demo import DEMO_MODEL, training_cells


def with_demo(site):
    """The site, holding a model of the demo's name and cells, with fewer members."""
    if DEMO_MODEL not in {model.name for model in site.registry.models()}:
        cells = training_cells()
        model = PINComClassifier(["lda", "kernel_ridge"], folds=3, repeats=1)
        model.fit(cells.values, cells.labels, feature_names=cells.features)
        save_classifier(model, DEMO_MODEL, cells.values, cells.labels, settings=site.settings)
    return site

"""Run the search that a selector's parameters describe."""

from cmiselect._core.proposals.shortlist import Features
from cmiselect._core.proposals.survey import Survey
from cmiselect._core.search.forward import Forward
from cmiselect._core.search.rules import Search
from cmiselect._core.runtime.threads import thread_pool
from cmiselect._input import parameters
from cmiselect._input.memory import open_checkpoints
from cmiselect._input.problem import prepare
from functools import partial
LAST = {}
def search_table(selector, table, X, y, groups, sample_weight):
    features = parameters.read_features(selector.feature_groups, table.names)
    owner = {j: feature for feature in features for j in feature}
    forced = parameters.column_positions(selector.include, table.names, "include")
    include = list(dict.fromkeys(owner[j] for j in forced))
    with thread_pool(selector.n_jobs):
        problem, rows = prepare(table, X, y, groups=groups, sample_weight=sample_weight, estimator=selector.estimator, loss=selector.loss, cv=selector.cv, task=selector.task, random_state=selector.random_state)
        forward = Forward(problem, Features(features), include, selector.search == "exhaustive", partial(Survey.of, problem))
        search = Search(forward, open_checkpoints(None, problem, None), lambda path: None)
        LAST["search"] = search
        d = selector.n_features_to_select
        found = search.significant(selector.alpha, 0) if isinstance(d, str) else search.to_depth(min(d, len(features)))
        LAST["found"] = found
    return found.path.picks[: None if isinstance(d, str) else d], rows.task

def feature_name(feature, names):
    return None if feature is None else " + ".join(names[j] for j in feature)

"""A dry run: every problem that can be found without fitting, or else what the run would do."""

from facesub.core.document import Block, Table
from facesub.core.errors import Problem, Problems, UserError, count, some
from facesub.core.grouping import grouped
from facesub.experiment.config.loading import located, validate
from facesub.experiment.config.source import Source
from facesub.experiment.plan import Plan, make_plan
from facesub.experiment.task import fit_count
from facesub.options import fold_key


def checked_plan(source: Source, allow_import: bool) -> Plan:
    problems = Problems()
    with located(source):
        with problems.catch():
            config = validate(source)
        if not problems.found:
            return make_plan(config, allow_import)
        raise UserError(*problems.found, *_behind(source, problems.found, allow_import))


def _behind(source: Source, known: list[Problem], allow_import: bool) -> list[Problem]:
    """The further problems of a config whose faulty entries are left to their defaults."""
    faulty = {problem.key[0] for problem in known if problem.key}
    if faulty & {"dataset", "preprocess"}:
        return []
    data = {fold_key(key): value for key, value in source.data.items() if fold_key(key) not in faulty}
    more = Problems()
    with more.catch():
        make_plan(validate(Source(source.name, data)), allow_import)
    # What follows from a default that the user never chose is no problem of theirs.
    moot = faulty | ({"method"} if faulty & {"protocol", "dimensions", "metric"} else set())
    return [problem for problem in more.found if not problem.key or problem.key[0] not in moot]


def describe_plan(plan: Plan) -> list[Block]:
    context, data = plan.context, plan.data
    designs = grouped(context.splits, lambda split: (split.subjects, split.gallery_per_subject))
    splits = [
        [
            str(first.subjects),
            str(len(others) + 1),
            str(len(first.training)),
            str(len(first.gallery)),
            ", ".join(f"{len(images)} {name}" for name, images in first.probes.items()),
        ]
        for first, *others in designs.values()
    ]
    methods = []
    for position, variant in enumerate(context.variants):
        tasks = [task for task in plan.tasks if position in task.settings]
        planned = {setting for task in tasks for setting in task.settings[position]}
        dimensions, metrics = zip(*filter(planned.__contains__, variant.recipe.settings), strict=True)
        asked = [some(dict.fromkeys(values), 12) for values in (dimensions, metrics)]
        methods.append([variant.recipe.name, *asked, str(fit_count(tasks))])
    shapes = some(dict.fromkeys("×".join(map(str, found.shape[:1:-1])) for found in context.images.pixels.values()))
    return [
        f"No problems. '{plan.config.name}' would use {count(len(data.names), 'image')} of "
        f"{count(len(data.subjects), 'subject')} from {data.title}, {shapes} after preprocessing.",
        Table(
            ["Subjects", "Splits", "Training", "Gallery", "Probes"], splits, f"Protocol {plan.config.protocol.kind}:"
        ),
        Table(["Method", "Dimensions", "Metrics", "Fits"], methods),
        *(f"Note: {note}" for note in plan.notes),
    ]

"""From a name, a path or objects to a `Dataset`, in stages that `loading.load` calls in turn.

locate      a name, card or path -> `Source`: which files there are
read        a file -> `Entry`s: named arrays and tables, with nothing guessed
interpret   entries -> `Part`s: views, labels, ids, annotations and masks. All guessing is here
images      the parts that are images or text -> views, through backbones
join        parts -> `Dataset`: rows matched by id
prepare     `Dataset` -> `Dataset`: scaled by what is fitted on the training rows
checks      `Dataset` -> warnings

A stage returns its value with `Notes` on what it did, and changes nothing that it was given.
"""

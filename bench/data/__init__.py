"""From a name, a path or arrays to a `Dataset`, in five stages that `loading.load` calls in turn.

locate      a name, card or path -> `Source`: which files there are
read        a file -> `Entry`s: named arrays and tables, with nothing guessed
interpret   entries -> `Part`s: views, labels, ids and splits. All guessing is here
join        parts -> `Dataset`: rows matched by id. Images and built-in sets enter here
prepare     `Dataset` -> `Dataset`: scaled by what is fitted on the training rows
"""

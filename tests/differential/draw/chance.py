"""Draws that give plain Python values, as a spec needs."""


def pick(random, options):
    """One of the options. Repeat an option to make it likelier."""
    return options[random.integers(len(options))]


def pick_some(random, options, count):
    """Up to `count` different options, in random order."""
    return [options[place] for place in random.permutation(len(options))[:count]]


def happens(random, chance):
    return bool(random.random() < chance)

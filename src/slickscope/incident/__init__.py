"""An incident: the results of several sensors, loaded together and associated with each other.

`discovery` finds result directories, `loading` reads and names the results, `conversion` converts
them to the types in `records`, and `association` determines which slicks are the same oil.
"""

"""Makes whole objects of connected components.

1. Far points are drawn in before they are clustered, which makes the tolerance grow with range.
2. Each connected component is a fragment. Its outline is how far it reaches in each of a few directions.
3. A mover is cut out of a fragment that is much longer than the tracker expects the mover to be.
4. Each fragment joins the largest near one with which it still fits in a van's outline.
5. The limits on points and size apply to what results.
"""

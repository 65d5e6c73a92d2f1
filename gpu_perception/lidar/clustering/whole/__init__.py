"""Makes whole objects of connected components.

1. Far points are drawn in before they are clustered, which makes the tolerance grow with range.
2. Each connected component is a fragment. Its outline is how far it reaches in each of a few directions.
3. A mover is cut out of a fragment that is much longer than the tracker expects the mover to be.
4. What is too large or too hollow to be a thing is structure, and is cut into tiles.
5. Each fragment joins the largest near one that it belongs to: as a part of a car, in line with a lorry or a
   wall, in the same mover's box, or as a person's other leg.
6. The limits on points and size apply to what results.
"""

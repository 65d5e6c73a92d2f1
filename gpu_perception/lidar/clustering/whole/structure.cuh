// Cuts what is too large to be a thing into tiles: the counterpart of structure.py.
#include "lidar/clustering/whole/fragments.cuh"

DEVICE bool is_structure(const Job& job, const Fragment& fragment) {
  float widths = INF;
  bool is_around = true;
  for (int axis = 0; axis < AXES; ++axis) {
    widths = fminf(widths, extent_of(fragment, axis) + extent_of(fragment, (axis + 1) % AXES));
    is_around &= low_of(fragment, axis) < 0 && high_of(fragment, axis) > 0;
  }
  const float length = length_of(fragment), width = (widths - length * AXIS_STEP) / 2;
  if (is_around || length > LORRY_LENGTH || width > LORRY_WIDTH + MARGIN) return true;
  const float2 centre = centre_of(fragment);
  return length > RIDER_LENGTH && width > STRIDE && clearance_of(fragment) < LONGEST_DROP && !in_shadow(job, centre.x, centre.y);
}

// NONE beyond them.
DEVICE int tile_of(const Job& job, float3 p) {
  const float side = TILE_SIDE * job.tolerance, column = floorf(p.x / side) + TILES / 2, row = floorf(p.y / side) + TILES / 2;
  return fminf(column, row) >= 0 && fmaxf(column, row) < TILES ? int(row * TILES + column) : NONE;
}

DEVICE bool is_tile(const Job& job, int fragment) { return fragment >= job.zone_count && fragment < job.first_component; }

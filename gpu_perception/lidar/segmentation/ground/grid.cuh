// The polar grid. It needs no logarithm or arc tangent, which would round differently on each device.
#include "frames/sectors.cuh"

constexpr int CELLS = RINGS * SECTORS;

// A float's bits grow about as its logarithm does. These many of the lowest lie within a ring, and a column.
constexpr int RING_BITS = 18, COLUMN_BITS = 16;
static_assert(COLUMNS == 1 << (RING_BITS - COLUMN_BITS));

DEVICE float range_at(int half_rings) {
  return __int_as_float(__float_as_int(RING_OFFSET) + (half_rings << (RING_BITS - 1))) - RING_OFFSET;
}

DEVICE float radius_of(int ring) { return range_at(2 * ring + 1); }
DEVICE float depth_of(int ring) { return range_at(2 * ring + 2) - range_at(2 * ring); }
DEVICE float width_of(int ring) { return radius_of(ring) * (6.2831853f / SECTORS); }

// The unit vector through the middle of a sector.
DEVICE float2 direction_of(int sector) {
  const float quarter_turns = (sector + 0.5f) / (SECTORS / 4);
  const float y = quarter_turns < 2 ? quarter_turns - 1 : 3 - quarter_turns;
  const float x = quarter_turns < 2 ? 1 - fabsf(y) : fabsf(y) - 1;
  const float length = sqrtf(x * x + y * y);
  return {x / length, y / length};
}

// Counted in columns, of which a ring has COLUMNS.
DEVICE int column_ring_of(float range) {
  const int columns = (__float_as_int(range + RING_OFFSET) - __float_as_int(RING_OFFSET)) >> COLUMN_BITS;
  return min(columns, RINGS * COLUMNS - 1);
}

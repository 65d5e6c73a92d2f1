// What a scan saw through: the counterpart of free_space.py.
#include "frames/sectors.cuh"
#include "tracking/motion/job.cuh"

class Ray {
 public:
  float range;
  int row, column;

  DEVICE explicit Ray(float3 p) : range(sqrtf(squared_length(p))), column(sector_of(p.x, p.y, COLUMNS)) {
    row = clamp(int((p.z / fmaxf(range, 1e-10f) + 1) * (ROWS / 2)), 0, ROWS - 1);
  }
  DEVICE int pixel() const { return row * COLUMNS + column; }
};

DEVICE void add_return(const Job& job, float3 p) {
  const Ray ray(p);
  atomicMin(&job.nearest[ray.pixel()], ordered(ray.range));
  if (!job.used[ray.column]) job.used[ray.column] = true;
  if (!job.used[COLUMNS + ray.row]) job.used[COLUMNS + ray.row] = true;
}

DEVICE int wrapped(int column) { return (column + COLUMNS) % COLUMNS; }

DEVICE float free_range(const Job& job, int row, int column) {
  constexpr int SIZES[][2] = WINDOWS, LAST = sizeof(SIZES) / sizeof(*SIZES) - 1;
  constexpr int WIDEST = SIZES[LAST][0], HIGHEST = SIZES[LAST][1];
  bool near_returns = false, in_view = job.is_bare;  // most rows have none, and this spares their search
  for (int y = max(row - HIGHEST, 0); y <= min(row + HIGHEST, ROWS - 1); ++y) near_returns |= job.used[COLUMNS + y];

  float least = INF;
#pragma unroll
  for (int window = 0; window <= LAST; ++window) {
    if (!near_returns) break;
    const int width = SIZES[window][0], height = SIZES[window][1];
    int quadrants = 0;
    for (int y = max(row - height, 0); y <= min(row + height, ROWS - 1); ++y)
#pragma unroll
      for (int step = -width; step <= width; ++step) {
        const float range = from_ordered(job.nearest[y * COLUMNS + wrapped(column + step)]);
        least = fminf(least, range);
        if (range < INF && step && y != row) quadrants |= 1 << (2 * (y > row) + (step > 0));
      }
    if (quadrants == 0b1111) return least;
  }
  for (int step = -WIDEST; step <= WIDEST; ++step) in_view |= job.used[wrapped(column + step)];
  return least == INF && in_view ? INF : 0;
}

// Turns the nearest returns into this frame's image of free ranges.
KERNEL find_free_ranges(const Job& __restrict__ job, Counters& counters) {
  for (int pixel : each_thread(PIXELS)) job.now.free[pixel] = free_range(job, pixel / COLUMNS, pixel % COLUMNS);
}

enum Sight { HIDDEN, OCCUPIED, SEEN_THROUGH, VOID };

// What that scan saw of the place.
DEVICE Sight look_at(const float* free, float3 p) {
  if (!exists(p)) return HIDDEN;
  const Ray ray(p);
  const float reached = free[ray.pixel()], beyond = reached - ray.range, margin = ray.range * MARGIN_SLOPE + MARGIN;
  return reached == INF ? VOID : beyond > margin ? SEEN_THROUGH : beyond >= -margin ? OCCUPIED : HIDDEN;
}

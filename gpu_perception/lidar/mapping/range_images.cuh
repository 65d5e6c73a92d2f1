// What each sensor saw in each direction: the counterpart of range_images.py.
// A pixel has its nearest ray's range and subrow in one number.
#include "lidar/mapping/job.cuh"

constexpr int PER_SINE = ROWS * SUBROWS / 2, LONGEST = EMPTY / SUBROWS - 1;

DEVICE int pixel_count(const Job& job) { return job.window.is_kept ? job.viewpoints.count * ROWS * COLUMNS : 0; }
DEVICE float range_noise(float range) { return RANGE_NOISE + RANGE_NOISE_SLOPE * range; }

// Of a place, from a sensor.
class Direction {
 public:
  float range, sine;
  int sensor, column, subrow;

  DEVICE Direction(const Job& job, int sensor, float3 place) : sensor(sensor) {
    const float3 p = place - offset_of(job.viewpoints, sensor);
    range = fmaxf(sqrtf(squared_length(p.x, p.y, p.z)), 1e-6f);
    sine = p.z / range;
    column = sector_of(p.x, p.y, COLUMNS);
    subrow = clamp(int((sine + 1) * PER_SINE), 0, 2 * PER_SINE - 1);
  }
  DEVICE int row() const { return subrow / SUBROWS; }
  DEVICE int pixel(int row) const { return (sensor * ROWS + row) * COLUMNS + column; }
};

// NaN where there is none.
struct Ray { float range, sine; };

DEVICE void enter_ray(const Job& job, const Direction& ray, bool is_ground) {
  const float range = ray.range + (is_ground ? range_noise(ray.range) + SOIL / fmaxf(-ray.sine, SOIL) : 0);
  lower_to(job.raw_pixels[ray.pixel(ray.row())], int(fminf(range * 1000, LONGEST)) * SUBROWS + ray.subrow % SUBROWS);
}

// A ray counts as no longer than those next to it, and a pixel between two as the shorter of them.
DEVICE int widened(const Job& job, int pixel) {
  const auto beside = [&](int step) { return job.raw_pixels[pixel / COLUMNS * COLUMNS + (pixel + step + COLUMNS) % COLUMNS]; };
  int left = beside(-1), right = beside(1);
  if (beside(0) != EMPTY) return min(beside(0), min(left, right));
  for (int step = 2; step <= WIDEST_GAP; ++step) {
    left = left == EMPTY ? beside(-step) : left;
    right = right == EMPTY ? beside(step) : right;
  }
  return max(left, right) == EMPTY ? EMPTY : min(left, right);
}

// The first in the same column, up or down from `skip` rows on. Several rows are fetched at once.
DEVICE Ray next_ray(const Job& job, const Direction& of, int way, int skip) {
  constexpr int AT_ONCE = 5;
  for (int first = skip; first <= BEAM_GAP; first += AT_ONCE) {
    int found = EMPTY, found_in = 0;
#pragma unroll
    for (int i = AT_ONCE - 1; i >= 0; --i) {
      const int row = of.row() + way * (first + i);
      const int value = first + i <= BEAM_GAP && row >= 0 && row < ROWS ? job.pixels[of.pixel(row)] : EMPTY;
      if (value != EMPTY) found = value, found_in = row;
    }
    if (found != EMPTY) return {found / SUBROWS * 0.001f, (found_in * SUBROWS + found % SUBROWS + 0.5f) / PER_SINE - 1};
  }
  return {NOT_A_NUMBER, NOT_A_NUMBER};
}

DEVICE Ray ray_below(const Job& job, const Direction& of) { return next_ray(job, of, -1, 1); }
DEVICE Ray ray_above(const Job& job, const Direction& of, int skip) { return next_ray(job, of, 1, skip); }

// Whether there are rays above, below, and some way off to either side.
DEVICE bool is_surrounded(const Job& job, const Direction& of) {
  bool any_below = false, any_above = false;
  for (int way = -1; way <= 1; ++way) {
    Direction line = of;
    line.column = (of.column + way * VIEW_MARGIN + COLUMNS) % COLUMNS;
    const bool below = !isnan(ray_below(job, line).range), above = !isnan(ray_above(job, line, 1).range);
    if (way && !below && !above) return false;
    any_below |= below, any_above |= above;
  }
  return any_below && any_above;
}

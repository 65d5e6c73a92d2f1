// Step 3, second half: from the sweep to the height of the ground in each cell, above the plane.
#include "lidar/segmentation/ground/sweep.cuh"

// Between the sightings of a sector, and from the plane under the robot to the first.
DEVICE float interpolated(const Job& job, int ring, int sector) {
  int before = -1, behind = RINGS;
  for (int word = 0; word < SEEN_WORDS; ++word) {
    const u32 bits = job.seen[word * SECTORS + sector];
    const int place = ring - 32 * word;
    const u32 up_to = place < 0 ? 0 : place >= 31 ? bits : bits & ((2u << place) - 1);
    const u32 from = place > 31 ? 0 : place <= 0 ? bits : bits >> place << place;
    if (up_to) before = 32 * word + 31 - __clz(up_to);
    if (from) behind = min(behind, 32 * word + __ffs(from) - 1);
  }
  const auto level = [&](int at) { return at < 0 ? 0 : job.swept[at * SECTORS + sector]; };
  if (behind == ring || behind == RINGS) return level(ring);
  return level(before) + (level(behind) - level(before)) * (float(ring - before) / float(behind - before));
}

// Of this thread's value and those of `reach` sectors to each side.
template <class Combine>
DEVICE float across_sectors(float value, int reach, Combine combine) {
  __shared__ float values[SECTORS];
  values[threadIdx.x] = value;
  __syncthreads();
  for (int step = -reach; step <= reach; ++step)
    value = combine(value, values[(threadIdx.x + SECTORS + step) % SECTORS]);
  return value;
}

DEVICE bool is_seen(const Job& job, int ring, int sector) { return job.seen[ring / 32 * SECTORS + sector] >> ring % 32 & 1; }

// By the block of a ring. The sums are of whole numbers, which floats hold exactly.
DEVICE float spread_in(const Job& job, int ring) {
  __shared__ float2 spans[SECTORS];
  const Cell cell = job.cells[ring * SECTORS + threadIdx.x];
  const float span = from_ordered(cell.top) - from_ordered(cell.lowest);
  spans[threadIdx.x] = is_seen(job, ring, threadIdx.x) && cell.flat && span >= 0 ? float2{rintf(span * 1000), 1} : float2{0, 0};
  __syncthreads();
  float millimetres = 0, count = 0;
  for (int step = -SPREAD_SECTORS; step <= SPREAD_SECTORS; ++step) {
    const float2 other = spans[(threadIdx.x + SECTORS + step) % SECTORS];
    millimetres += other.x, count += other.y;
  }
  return millimetres / (1000 * fmaxf(count, 1));
}

// A block for each ring. Reads the sweep; writes the interpolated levels, their morphological opening, and the spreads.
KERNEL cut_narrow_rises(const Job& __restrict__ job, Counters& counters) {
  const int ring = blockIdx.x, cell = ring * SECTORS + threadIdx.x;
  if (!counters.has_plane || ring >= counters.rings) return;
  const float narrow = fminf(NARROW + NARROW_SLOPE * radius_of(ring), NARROW_LIMIT);
  const int reach = int(fminf(narrow / width_of(ring) + 0.5f, NARROW_SECTORS));
  const float level = job.levels[cell] = interpolated(job, ring, threadIdx.x);
  const float eroded = across_sectors(level, reach, [](float a, float b) { return fminf(a, b); });
  job.surface[cell] = across_sectors(eroded, reach, [](float a, float b) { return fmaxf(a, b); });
  if (job.floor_is_known) job.spreads[cell] = spread_in(job, ring);
}

// A cell's lowest return lies a little under a known floor, by the sensor's noise.
DEVICE float without_bias(float level, const Cell& cell, float thickness) {
  const float noise = fminf(fabsf(from_ordered(cell.top) - from_ordered(cell.lowest)) / 2, thickness);
  return level >= -2 * thickness ? fmaxf(level, fminf(level + noise, -FLOOR_BIAS)) : level;
}

// A known floor is thin, so it needs room for slopes and for the noise of far returns.
DEVICE float widened(const Job& job, int ring, int sector, float thickness, float step) {
  const int cell = ring * SECTORS + sector;
  const float steepest = job.max_slope * depth_of(ring);
  if (is_seen(job, ring, sector)) thickness += fmaxf(fminf(step, steepest), job.grades[cell] * steepest);
  // A low thing's face shows in two rings at most.
  const float spread = ring < 2 ? 0 : fminf(job.spreads[cell], fminf(job.spreads[cell - SECTORS], job.spreads[cell - 2 * SECTORS]));
  return fminf(fmaxf(thickness, SPREAD_FACTOR * spread), job.thickness);
}

// A block for each sector. Gives a narrow ramp back to the surface, since it goes on rising; writes the thicknesses.
KERNEL spare_ramps(const Job& __restrict__ job, Counters& counters) {
  __shared__ float levels[RINGS], climbs[RINGS], surface[RINGS];
  const int sector = blockIdx.x, ring = threadIdx.x, rings = counters.rings, cell = ring * SECTORS + sector;
  if (!counters.has_plane) return;
  if (ring < rings) {
    const float level = job.levels[cell], onwards = ring + 1 < rings ? job.levels[cell + SECTORS] - level : 0;
    levels[ring] = level, surface[ring] = is_seen(job, ring, sector) && job.grades[cell] ? level : job.surface[cell];
    climbs[ring] = is_seen(job, ring, sector) ? clamp(onwards, 0.f, job.max_slope * depth_of(ring)) : 0;
  }
  __syncthreads();
  if (ring == 0) {
    float last = 0;
#pragma unroll 8
    for (int i = 0; i < rings; ++i) last = surface[i] = fmaxf(surface[i], fminf(levels[i], last + climbs[i]));
  }
  __syncthreads();
  const float thickness = thickness_in(ring, job, counters.plane);
  const bool is_known = ring < rings && job.floor_is_known;
  if (is_known && is_seen(job, ring, sector) && fabsf(levels[ring]) <= STEP * thickness)
    surface[ring] = fmaxf(surface[ring], fminf(levels[ring], 0));  // the floor is no narrow rise, even beside a hole
  __syncthreads();
  if (ring >= rings) return;
  const float level = surface[ring], before = ring ? surface[ring - 1] : 0, behind = surface[min(ring + 1, rings - 1)];
  const float step = fminf(fabsf(level - before), fabsf(behind - level));
  job.surface[cell] = is_known ? without_bias(level, job.cells[cell], thickness) : level;
  job.thicknesses[cell] = is_known ? widened(job, ring, sector, thickness, step) : thickness;
}

// Step 3, first half: all sectors follow the ground outwards.
#include "lidar/segmentation/ground/job.cuh"

static_assert(SECTORS == THREADS, "a ring has a thread for each sector");
constexpr int AHEAD = 8;  // rings that are fetched in advance, or each would wait for memory
constexpr int SEEN_WORDS = (RINGS + 31) / 32;
static_assert(RINGS % AHEAD == 0 && 32 % AHEAD == 0);

// What a sector knows of the ground, on its way outwards.
struct alignas(16) Front {
  float level;    // of the nearest ground so far
  float slack;    // by which the slope lets it have changed since
  float ceiling;  // that all returns so far put on it, also those of other sectors
};

struct alignas(16) RingLimits {
  float outward;   // what the slope allows from the ring before,
  float sideward;  // from the next sector,
  float rise;      // and between two sightings
  float step;
};

// A cell's returns, above the plane. It lies in a float4, which one instruction fetches.
struct alignas(16) Candidates {
  float shown;
  float hidden;     // −∞ unless it is lower than that
  float top;        // ∞ unless it is so much higher that the rest may be reflections
  float flat_from;  // the cell is flat if its lowest return is no lower than this
};

DEVICE RingLimits limits_of(int ring, const Job& job, const Plane& plane) {
  const float radius = radius_of(ring), thickness = thickness_in(ring, job, plane);
  const float outward = job.max_slope * depth_of(ring), trust = thickness / fmaxf(job.thickness, 0.001f);
  const float rise = job.max_slope * fminf(BEAM_GAP * radius * radius, LONGEST_GAP) * trust + outward;
  return {outward, job.max_slope * width_of(ring), rise, STEP * thickness};
}

DEVICE Front advance(Front own, Front left, Front right, RingLimits limits) {
  const float borrowed = fminf(left.slack, right.slack) + limits.sideward;
  const float neighbours = left.slack <= right.slack ? left.level : right.level;
  const float ceiling = fminf(own.ceiling, fminf(left.ceiling, right.ceiling) + limits.sideward);
  const float level = borrowed < own.slack ? neighbours : own.level;
  return {level, fminf(own.slack, borrowed) + limits.outward, ceiling + limits.outward};
}

// Lets the front learn from a cell. Returns whether it saw the ground.
DEVICE bool observe(Front& front, Candidates cell, float grade, RingLimits limits, bool floor_is_known) {
  const float level = front.level;
  float lowest = cell.shown;
  if (cell.hidden >= level - DROP) lowest = cell.hidden;          // seen past an edge
  if (fabsf(cell.top - level) <= limits.step) lowest = cell.top;  // with reflections under it

  const bool flat = lowest >= cell.flat_from;
  const float floor = level - FALL * front.slack, room = fminf(front.ceiling - level, fmaxf(limits.rise, grade * front.slack)) + limits.step;
  const float low = flat ? (floor_is_known ? fmaxf(level - front.slack, floor - CREST) : floor) - DROP : level - limits.step;
  const float high = level + (flat ? room : BESIDE_OBSTACLES * room);
  // The floor goes on beyond a stairwell.
  const bool is_floor_again = floor_is_known & flat & (fabsf(lowest) <= limits.step) & (lowest > fminf(level, front.ceiling));
  const bool is_ground = ((lowest >= low) & (lowest <= high)) | is_floor_again;

  const float ceiling = fminf(front.ceiling, fmaxf(lowest, floor) + limits.step);
  front = is_ground ? Front{lowest, 0, lowest} : Front{fminf(level, ceiling), front.slack, ceiling};
  return is_ground;
}

DEVICE float plane_under(const Plane& plane, int ring) {
  const float2 direction = direction_of(threadIdx.x);
  return height_at(plane, radius_of(ring) * direction.x, radius_of(ring) * direction.y);
}

// A thin floor would take the first sight of a ramp for a pallet. But a pallet's top is level.
DEVICE float grade_from(const Job& job, const Counters& counters, int ring) {
  const auto cell_in = [&](int at) { return job.cells[at * SECTORS + threadIdx.x]; };
  const auto height_in = [&](int at) { return from_ordered(cell_in(at).lowest) - plane_under(counters.plane, at); };
  if (!job.floor_is_known || !job.max_slope || cell_in(ring).lowest == ordered(INF) || !cell_in(ring).flat) return 0;
  float steepest = 0;
  for (int sighting = 0; sighting < 2; ++sighting) {
    int behind = ring + RAMP_RINGS;
    while (behind < counters.rings && cell_in(behind).lowest == ordered(INF)) ++behind;
    if (behind >= counters.rings || !cell_in(behind).flat) return 0;
    const float slope = (height_in(behind) - height_in(ring)) / (radius_of(behind) - radius_of(ring));
    if (slope < RAMP_SLOPE) return 0;
    steepest = fmaxf(steepest, slope / job.max_slope), ring = behind;
  }
  return steepest < 1.5f ? fminf(steepest, 1) : 0;
}

// A block for each ring. Reads the cells and the plane; writes the candidates, which keeps the sweep short.
KERNEL subtract_plane(const Job& __restrict__ job, Counters& counters) {
  const int ring = blockIdx.x, index = ring * SECTORS + threadIdx.x;
  const Cell cell = job.cells[index];
  const float base = plane_under(counters.plane, ring);
  const float shown = from_ordered(cell.lowest) - base, hidden = from_ordered(cell.lowest_hidden) - base;
  const float top = from_ordered(cell.top) - base, flat_span = job.flat_span + FLAT_SLOPE * depth_of(ring);
  Candidates candidates = {shown, hidden, top, top - flat_span};
  if (hidden > shown) candidates.hidden = -INF;
  if (top < shown + UNDERGROUND_DEPTH) candidates.top = INF;
  if (!cell.flat) candidates.flat_from = INF;
  reinterpret_cast<Candidates*>(job.candidates)[index] = candidates;
  job.grades[index] = grade_from(job, counters, ring);
}

// One block. Follows all sectors outwards; writes each cell's level, and whether the ground was seen in it.
KERNEL sweep(const Job& __restrict__ job, Counters& counters) {
  if (!counters.has_plane) return;
  __shared__ RingLimits limits[RINGS];
  __shared__ Front fronts[2][SECTORS];
  const int sector = threadIdx.x, left = (sector + SECTORS - 1) % SECTORS, right = (sector + 1) % SECTORS;
  const int rings = counters.rings;
  const Candidates* candidates = reinterpret_cast<const Candidates*>(job.candidates) + sector;
  float* swept = job.swept + sector;
  u32* seen = job.seen + sector;
  Candidates coming[AHEAD];
  float grades[AHEAD];
  for (int i = 0; i < AHEAD; ++i) coming[i] = candidates[i * SECTORS], grades[i] = job.grades[i * SECTORS + sector];
  for (int ring : within_block(RINGS)) limits[ring] = limits_of(ring, job, counters.plane);
  for (int word = 0; word < SEEN_WORDS; ++word) seen[word * SECTORS] = 0;

  Front front = {};
  u32 sightings = 0;
  for (int first = 0; first < rings; first += AHEAD) {
    if (first % 32 == 0) sightings = 0;
#pragma unroll
    for (int i = 0; i < AHEAD; ++i) {
      const int ring = first + i;
      Front* shared = fronts[i % 2];
      shared[sector] = front;
      __syncthreads();
      front = advance(front, shared[left], shared[right], limits[ring]);
      sightings |= u32(observe(front, coming[i], grades[i], limits[ring], job.floor_is_known)) << ring % 32;
      swept[ring * SECTORS] = front.level;
      const int next = min(ring + AHEAD, RINGS - 1) * SECTORS;
      coming[i] = candidates[next], grades[i] = job.grades[next + sector];
    }
    seen[first / 32 * SECTORS] = sightings;
  }
}
